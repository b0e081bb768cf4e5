// Some of the run's steps are slower than typical ones of their kind and size, with a period or now and then.
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "analyzer/analysis/overruns.h"
#include "analyzer/findings/locate.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

using schema::Chore;

constexpr size_t kMostParts = 3;
constexpr Nanos kPartOneIn = 20;  // A smaller part of the extra time goes to the remainder.

struct Explanation {
  std::vector<ExtraTime> parts;
  std::optional<Chore> chore;
  std::optional<SourceLine> source;  // Of the largest part.
};

// The difference between the critical paths of those slow steps that were analysed and of the others of their kind.
Explanation Explain(const RuleInput& c, const Finding& finding, const RunStep& slowest, Nanos extra) {
  const std::vector<RunStep>& run = c.analysis.series().steps;
  std::array<std::vector<const AnalysedStep*>, 2> groups;
  // A dump's one captured step may be the slow one, and then nothing is known of the others but their times.
  const std::vector<AnalysedStep> only = c.steps.empty() && c.analysis.selection().ranks.front().scope != nullptr
                                             ? std::vector{KeepOfStep({c.analysis.lead().first, 1}, c.analysis, {})}
                                             : std::vector<AnalysedStep>();
  for (const AnalysedStep& step : c.steps.empty() ? std::span(only) : c.steps) {
    const auto own = std::ranges::lower_bound(run, step.number, {}, &RunStep::number);
    const bool slow = std::ranges::binary_search(finding.slow_steps, step.number);
    if (slow || (own != run.end() && own->work.kind == slowest.work.kind)) groups[slow ? 1 : 0].push_back(&step);
  }
  if (groups[1].empty()) return {};
  std::map<std::string, double> differences;
  std::map<std::string, Chore> chores;
  for (const bool slow : {false, true}) {
    double weight = 0;
    for (const AnalysedStep* step : groups[slow ? 1 : 0]) weight += step->weight;
    for (const AnalysedStep* step : groups[slow ? 1 : 0]) {
      for (const auto& [path, time] : step->times)
        differences[path] += (slow ? 1 : -1) * static_cast<double>(time) * step->weight / weight;
      chores.insert(step->chores.begin(), step->chores.end());
    }
  }
  std::vector<ExtraTime> parts;
  for (const auto& [path, time] : differences) {
    if (std::llround(time) > extra / kPartOneIn) parts.push_back({path, std::llround(time)});
  }
  std::ranges::stable_sort(parts, {}, [](const ExtraTime& part) { return -part.extra_ns; });
  std::map<Chore, Nanos> in_chores;
  for (const ExtraTime& part : parts) {
    if (chores.contains(part.path)) in_chores[chores[part.path]] += part.extra_ns;
  }
  parts.resize(std::min(parts.size(), kMostParts));
  Nanos rest = extra;
  for (const ExtraTime& part : parts) rest -= part.extra_ns;
  if (rest != 0) parts.push_back({"[remainder]", rest});
  const auto most = std::ranges::find_if(in_chores, [extra](const auto& entry) { return 2 * entry.second > extra; });
  const std::map<std::string, SourceLine>& sources = groups[1].front()->sources;
  const auto source = parts.empty() ? sources.end() : sources.find(parts.front().path);
  return {parts, most != in_chores.end() ? std::optional(most->first) : std::nullopt,
          source != sources.end() ? std::optional(source->second) : std::nullopt};
}

// What the hooks saw in most of the slow steps, and in few of the others. An evaluation starts a loader of its own.
std::vector<Chore> ChoresSeen(const RunSeries& series, const SlowSteps& slow) {
  std::vector<Chore> seen;
  for (const Chore chore : {Chore::kEvaluation, Chore::kCheckpoint, Chore::kLoaderStart}) {
    const auto own = std::ranges::count_if(slow.rows, [&](size_t row) { return series.steps[row].work.Has(chore); });
    const auto all = std::ranges::count_if(series.steps, [chore](const RunStep& step) { return step.work.Has(chore); });
    if (2 * own > std::ssize(slow.rows) && 2 * (all - own) < std::ssize(series.steps) &&
        (seen.empty() || chore != Chore::kLoaderStart))
      seen.push_back(chore);
  }
  return seen;
}

std::string_view WordsFor(Chore chore) {
  constexpr auto kWords = schema::Names("evaluating", "saving a checkpoint", "waiting for data", "logging");
  return kWords[static_cast<size_t>(chore)];
}

std::string AdviceOnSlowSteps(const std::vector<Chore>& chores, const RunStep& slowest, bool explained) {
  if (std::ranges::count(chores, Chore::kCheckpoint) > 0)
    return "Save less often, or in the background: copy the state to the host, and write it on another thread";
  if (std::ranges::count(chores, Chore::kEvaluation) > 0)
    return "Evaluate less often, on fewer batches, or in another process";
  if (std::ranges::count(chores, Chore::kLoaderStart) > 0)
    return "If that is at the start of an epoch, keep the loader's workers alive (persistent_workers=True). Otherwise "
           "add workers and prefetching";
  if (!chores.empty()) return "Log less often, or hand the values to another thread";
  if (explained) return "Do that work less often, or on another thread";
  return fmt::format("Only their times were recorded. Capture one of them, with --step {}", slowest.number);
}

std::string Ordinal(int64_t number) {
  constexpr auto kEndings = schema::Names("th", "st", "nd", "rd");
  const bool plain = number % 10 > 3 || number % 100 / 10 == 1;
  return FormatCount(number) + std::string(kEndings[plain ? 0 : static_cast<size_t>(number % 10)]);
}

void NameTheCode(const RuleInput& c, const Overrun& overrun, bool knows_chore, Finding& finding) {
  constexpr size_t kMostCallers = 2;
  finding.source = overrun.source;
  finding.message += fmt::format("; the time goes to {}{}", SourceText(overrun.source), WordsForState(overrun.state));
  for (size_t i = 0; i < std::min(overrun.callers.size(), kMostCallers); ++i)
    finding.message += (i == 0 ? ", called from " : ", from ") + SourceText(overrun.callers[i]);
  if (c.analysis.selection().ranks.size() > 1) {
    finding.message += fmt::format(" (on rank {})", overrun.rank);
    finding.evidence.emplace_back("rank", overrun.rank);
  }
  if (overrun.state != schema::ThreadState::kUnknown)
    finding.evidence.emplace_back("state", std::string(schema::NameOf(overrun.state)));
  if (!knows_chore && overrun.state == schema::ThreadState::kGc) finding.advice = AdviceForState(overrun.state);
}

Finding SlowStepsFinding(const RuleInput& c, const SlowSteps& slow) {
  const RunSeries& series = c.analysis.series();
  const RunStep& slowest =
      series.steps[std::ranges::max(slow.rows, {}, [&series](size_t row) { return series.steps[row].time; })];
  const Nanos extra = std::llround(slow.extra_ns);
  Finding finding{.code = slow.period ? "periodic_slow_steps" : "slow_steps",
                  .subject = slow.period ? std::to_string(*slow.period) : "",
                  .query = {.kind = "updates", .sort = series.host_only ? "host_ns" : "wall_ns"},
                  .assumes = "they take as long as typical ones",
                  .cost_ns = std::llround(slow.cost_ns)};
  for (const size_t row : slow.rows) finding.slow_steps.push_back(series.steps[row].number);
  Explanation explanation = Explain(c, finding, slowest, extra);
  finding.parts = std::move(explanation.parts);
  finding.source = std::move(explanation.source);
  std::vector<Chore> chores = explanation.chore ? std::vector{*explanation.chore} : ChoresSeen(series, slow);
  // A stalled loader has a finding of its own, with a replay, and so has the work of steps that come in turn.
  finding.owns_parts = chores != std::vector{Chore::kLoaderStart} && slow.period.value_or(kLongPeriod) >= kLongPeriod;

  const std::optional<Overrun> overrun = FindOverrun(c.analysis, finding.slow_steps, std::llround(slow.typical_ns));
  const auto count = std::ssize(slow.rows);
  std::string which = fmt::format("{} of {} steps take", FormatCount(count), FormatCount(series.Count()));
  if (count == 1) which = fmt::format("Step {} takes", slowest.number);
  if (count > 1 && finding.slow_steps.back() - finding.slow_steps.front() == count - 1)
    which = fmt::format("Steps {} to {} take", finding.slow_steps.front(), finding.slow_steps.back());
  if (slow.period) which = fmt::format("Every {} step takes", Ordinal(*slow.period));
  finding.message = fmt::format("{} {} longer than the usual {}", which, FormatDuration(extra),
                                FormatDuration(std::llround(slow.typical_ns)));
  const auto words = [](std::string* out, Chore chore) { out->append(WordsFor(chore)); };
  if (!chores.empty()) finding.message += ", " + absl::StrJoin(chores, " and ", words);
  if (chores == std::vector{Chore::kLoaderStart} && !explanation.chore)
    finding.message += " as the loader starts again";
  if (finding.parts.size() > 1 || (!finding.parts.empty() && finding.parts.front().path != "[remainder]")) {
    const ExtraTime& top = finding.parts.front();
    finding.other_steps_path = top.path;
    finding.path = c.paths().Find(top.path);
    if (top.path != kNoSpanName || !overrun)
      finding.message += fmt::format("; {} of that is {}", FormatDuration(std::min(top.extra_ns, extra)),
                                     top.path == kNoSpanName ? "in no span" : "in " + Quote(Shorten(top.path, 80)));
  }
  if (!finding.parts.empty() && slowest.recorded) finding.query = {.kind = "critical-path", .step = slowest.number};
  finding.advice = AdviceOnSlowSteps(chores, slowest, !finding.parts.empty() || overrun);
  if (overrun) NameTheCode(c, *overrun, /*knows_chore=*/!chores.empty(), finding);
  if (finding.other_steps_path == kNoSpanName && chores.empty() && !finding.source)
    finding.advice = "Put ranges around what the loop does only now and then, such as saving or evaluating";
  if (slow.period) finding.evidence.emplace_back("period", *slow.period);
  finding.evidence.insert(finding.evidence.end(),
                          {{"count", count},
                           {"extra_ns", extra},
                           {"typical_ns", int64_t{std::llround(slow.typical_ns)}},
                           {"slowest_update", slowest.number},
                           {"cause", chores.empty() ? Figure() : Figure(std::string(schema::NameOf(chores.front())))}});
  return finding;
}

Findings FindSlowSteps(const RuleInput& c) {
  const StepPatterns& patterns = c.analysis.patterns();
  Findings findings;
  for (const SlowSteps& slow : patterns.periodic) findings.push_back(SlowStepsFinding(c, slow));
  if (patterns.occasional) findings.push_back(SlowStepsFinding(c, *patterns.occasional));
  std::erase_if(findings, [&c](const Finding& slow) {
    return std::ranges::any_of(c.found, [&slow](const Finding& other) {
      return other.code == "recompiles" && 2 * other.cost_ns.value_or(0) > slow.cost_ns &&
             std::ranges::find_first_of(other.slow_steps, slow.slow_steps) != other.slow_steps.end();
    });
  });
  return findings;
}

}  // namespace

Rule SlowStepsRule() { return {.find = FindSlowSteps, .category = Category::kSpeed, .basis = Basis::kRun}; }

}  // namespace tracegraph
