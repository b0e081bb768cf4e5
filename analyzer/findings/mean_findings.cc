#include "analyzer/findings/mean_findings.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analyzer/findings/locate.h"
#include "analyzer/findings/rule.h"
#include "analyzer/link/range_roles.h"

namespace tracegraph {
namespace {

constexpr double kNearlyEveryStep = 0.9;
constexpr double kLikeTheMean = 0.25;  // A step's figure within this part of the mean can stand for it.

std::optional<schema::Chore> ChoreOf(const Analysis& analysis, PathId path) {
  std::optional<schema::Chore> chore;
  // The outermost counts: an evaluation has a loader of its own.
  for (PathId id = path; id && id != Paths::kRoot; id = analysis.paths().nodes()[id].parent) {
    const std::string_view name = analysis.paths().Name(id);
    if (analysis.phases()[id] == Phase::kDataLoader || Holds(Lowered(name), "load"))
      chore = schema::Chore::kLoaderStart;
    if (const std::optional<schema::Chore> named = ChoreNamed(name)) chore = named;
  }
  return chore;
}

double SizeOfFinding(const Finding& finding) { return static_cast<double>(finding.gain_ns.value_or(finding.owned_ns)); }

bool IsOwnedBy(const Finding& slow, const AnalysedStep& step, const Finding& finding) {
  const std::string path = finding.other_steps_path + "/";
  const auto shares_time = [&](const ExtraTime& part) {
    return path.starts_with(part.path + "/") || (part.path + "/").starts_with(path) ||
           (finding.other_steps_path.empty() && part.path == kNoSpanName);
  };
  return slow.owns_parts && std::ranges::binary_search(slow.slow_steps, step.number) &&
         std::ranges::any_of(slow.parts, shares_time);
}

struct Occurrence {
  const AnalysedStep* step;
  const Finding* finding;
};

Finding MeanOf(const std::vector<Occurrence>& found, const Analysis& chosen) {
  const auto mean = [&found](auto figure) {
    double sum = 0;
    for (const auto& [step, finding] : found) sum += step->weight * static_cast<double>(figure(*finding));
    return sum;
  };
  const double share = mean([](const Finding&) { return 1; });
  const double where_found = mean(SizeOfFinding) / share;
  // Where sizes differ, most of the gain is in the steps with the larger ones.
  const double telling =
      mean([](const Finding& each) { return std::pow(SizeOfFinding(each), 2); }) / std::max(share * where_found, 1.0);
  const auto distance = [&](const Occurrence& each) {
    const double apart = std::abs(SizeOfFinding(*each.finding) - telling);
    return each.step->number == chosen.lead().first && apart <= kLikeTheMean * telling ? -1 : apart;
  };
  const Occurrence shown = std::ranges::min(found, {}, distance);
  Finding finding = *shown.finding;
  if (std::ranges::any_of(found, [](const Occurrence& each) { return each.finding->gain_ns.has_value(); })) {
    for (const auto gain : {&Finding::gain_ns, &Finding::gain_low_ns, &Finding::gain_high_ns})
      finding.*gain = std::llround(mean([gain](const Finding& each) { return (each.*gain).value_or(0); }));
  }
  if (finding.ceiling_ns)
    finding.ceiling_ns =
        std::llround(mean([](const Finding& each) { return each.ceiling_ns.value_or(each.gain_ns.value_or(0)); }));
  finding.owned_ns = std::llround(mean([](const Finding& each) { return each.owned_ns; }));
  if (!finding.other_steps_path.empty()) finding.path = chosen.paths().Find(finding.other_steps_path);
  finding.evidence.insert(finding.evidence.end(),
                          {{"update", shown.step->number}, {"share_of_updates", std::round(1000 * share) / 1000}});
  const bool is_like_all =
      share >= kNearlyEveryStep && std::abs(SizeOfFinding(*shown.finding) - where_found) <= kLikeTheMean * where_found;
  if (!is_like_all) {
    finding.message +=
        fmt::format(" (in step {}{})", shown.step->number,
                    share < kNearlyEveryStep ? "; " + FormatPercent(share, 1) + " of the steps have this" : "");
  }
  if (shown.step->number != chosen.lead().first && !is_like_all) finding.query.step = shown.step->number;
  return finding;
}

}  // namespace

AnalysedStep KeepOfStep(const WeightedStep& step, const Analysis& analysis, Findings findings) {
  const Paths& paths = analysis.paths();
  AnalysedStep kept{step, analysis.WallTime(), std::move(findings)};
  for (Finding& finding : kept.findings) {
    finding.fix = finding.ceiling = finding.best = finding.worst = nullptr;
    if (finding.path) finding.other_steps_path = paths.Text(std::exchange(finding.path, {}));
  }
  Column<PathNode, Nanos> times(paths.nodes().size(), 0);
  if (const TimeModel* model = analysis.model()) {
    for (const StepGraph& graph : model->slowest()) {
      for (const auto& [edge, length] : graph.measured.critical_path)
        times[edge->path ? edge->path : Paths::kRoot] += length;
    }
  } else {
    for (const PathId id : times.ids()) times[id] = analysis.costs()[id].self_ns / std::ssize(analysis.profiles());
  }
  for (const PathId id : times.ids()) {
    // What is less is never named as a part.
    if (times[id] <= kept.wall_ns / (kLeastGainOneIn * kLargeOneIn)) continue;
    const std::string text = paths.Text(id);
    kept.times[text] += times[id];
    if (const std::optional<schema::Chore> chore = ChoreOf(analysis, id)) kept.chores[text] = *chore;
    if (times[id] <= kept.wall_ns / kLargeOneIn) continue;
    if (std::optional<SourceLine> source = SourceOfOwnTime(analysis, id)) kept.sources[text] = *std::move(source);
  }
  return kept;
}

Findings MeanFindings(const std::vector<AnalysedStep>& steps, const Analysis& chosen, const Findings& of_the_run) {
  std::map<std::string, std::vector<Occurrence>> by_id;
  std::map<std::string, std::vector<int64_t>> skipped;
  std::vector<std::string> order;
  // What a slow step has about as much of as the others is no part of its extra time.
  constexpr double kFarMore = 3;
  std::map<std::string, double> usual;
  for (const AnalysedStep& step : steps) {
    const auto has = [&step](const Finding& slow) { return std::ranges::binary_search(slow.slow_steps, step.number); };
    if (std::ranges::any_of(of_the_run, has)) continue;
    for (const Finding& finding : step.findings)
      usual[finding.id] = std::max(usual[finding.id], SizeOfFinding(finding));
  }
  double wall = 0;
  for (const AnalysedStep& step : steps) {
    wall += step.weight * static_cast<double>(step.wall_ns);
    for (const Finding& finding : step.findings) {
      if (SizeOfFinding(finding) > kFarMore * usual[finding.id] &&
          std::ranges::any_of(of_the_run, [&](const Finding& slow) { return IsOwnedBy(slow, step, finding); })) {
        skipped[finding.id].push_back(step.number);
        continue;
      }
      std::vector<Occurrence>& found = by_id[finding.id];
      if (found.empty()) order.push_back(finding.id);
      found.push_back({&step, &finding});
    }
  }
  Findings findings;
  for (const std::string& id : order) {
    Finding finding = MeanOf(by_id[id], chosen);
    finding.skipped_steps = skipped[id];
    const bool in_all = by_id[id].size() + skipped[id].size() == steps.size();
    if (in_all || SizeOfFinding(finding) >= wall / kLeastGainOneIn ||
        static_cast<double>(finding.owned_ns) > wall / kLargeOneIn)
      findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace tracegraph
