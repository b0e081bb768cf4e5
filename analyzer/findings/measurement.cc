// Warnings that the chosen step may not stand for the program.
#include <cmath>

#include "analyzer/analysis/step_times.h"
#include "analyzer/findings/finding.h"

namespace tracegraph {
namespace {

constexpr int64_t kFewestToCompare = 3;

double Ratio(Nanos time, Nanos reference) {
  return static_cast<double>(time) / static_cast<double>(std::max<Nanos>(reference, 1));
}

struct Chosen {
  const StepList& list;
  std::span<const Step> steps;

  Nanos MeanTime() const {
    Stats stats;
    for (const Step& step : steps) stats.Add(ComparableTime(list, step));
    return stats.mean().value_or(0);
  }
};

Chosen ChosenOf(const RuleInput& c) { return {c.analysis.lead().list, c.analysis.lead().chosen()}; }

// The time that the steps settle at, if every one up to the chosen is clearly slower than all of the later half.
std::optional<Nanos> SettlesAt(const Chosen& chosen) {
  // With several warm-up steps, the program has said where its start-up ends. What is slower after that is
  // distortion.
  int64_t last_warmup = 0;
  for (const Step& step : chosen.list.steps) {
    if (step.state == schema::StepState::kWarmup) last_warmup = step.number;
  }
  if (last_warmup > 1 && last_warmup < chosen.steps.front().number) return std::nullopt;
  std::vector<Nanos> later;
  Nanos fastest_so_far = kLargestTime;
  for (const Step& step : chosen.list.steps) {
    const Nanos time = ComparableTime(chosen.list, step);
    if (step.number <= chosen.steps.front().number) fastest_so_far = std::min(fastest_so_far, time);
    if (step.number > chosen.steps.back().number && IsSteady(chosen.list, step)) later.push_back(time);
  }
  if (std::ssize(later) < kFewestToCompare) return std::nullopt;
  later.erase(later.begin(), later.end() - std::max(std::ssize(later) / 2, kFewestToCompare));
  const Nanos settled = LowerMedian(later);
  const auto slower = std::ranges::count_if(later, [&](Nanos time) { return time >= fastest_so_far; });
  return Ratio(fastest_so_far, settled) > 1.2 && 10 * slower < std::ssize(later) ? std::optional(settled)
                                                                                 : std::nullopt;
}

}  // namespace

Findings FindWarmUp(const RuleInput& c) {
  const Chosen chosen = ChosenOf(c);
  if (chosen.list.mode == schema::Mode::kWhole) return {};
  const int64_t number = chosen.steps.front().number;
  Finding finding{
      .code = "warm_up", .advice = "Choose a later one with --update or --after", .query = {.kind = "updates"}};
  if (const std::optional<Nanos> settled = SettlesAt(chosen)) {
    finding.message = fmt::format("Update {} is still in warm-up: it takes {}, and later ones settle at {}", number,
                                  FormatDuration(chosen.MeanTime()), FormatDuration(*settled));
    finding.evidence = {{"update_ns", chosen.MeanTime()}, {"settled_ns", *settled}};
    return {finding};
  }
  // With later steps to compare with, the rule above has decided.
  const bool first = c.analysis.lead().provenance.warmup_steps == 0 && number == 1;
  if (!first || chosen.list.basis != StepBasis::kCapture || std::ssize(chosen.list.steps) > 2 * kFewestToCompare)
    return {};
  finding.message = "This is the program's first update, which usually includes one-time work";
  return {finding};
}

Findings FindUnrepresentativeStep(const RuleInput& c) {
  const Chosen chosen = ChosenOf(c);
  const std::optional<StepSample> sample = SampleSteps(chosen.list);
  if (!sample || sample->count < kFewestToCompare || SettlesAt(chosen)) return {};
  // Our capture slows a step, so being slower than the clean ones is distortion, which has its own warning.
  const Nanos time = sample->host_only ? std::min(chosen.MeanTime(), sample->median) : chosen.MeanTime();
  if (std::abs(Ratio(time, sample->mean) - 1) <= 0.15) return {};
  return {{.code = "unrepresentative_update",
           .message = fmt::format("The update takes {}, but updates average {} (from {} to {})",
                                  FormatDuration(chosen.MeanTime()), FormatDuration(sample->mean),
                                  FormatDuration(sample->min), FormatDuration(sample->max)),
           .advice = "The mean sets throughput: look at a run of them with --updates, or at a slow one with --update",
           .query = {.kind = "updates"},
           .evidence = {{"update_ns", chosen.MeanTime()}, {"mean_ns", sample->mean}, {"median_ns", sample->median}}}};
}

Findings FindCaptureDistortion(const RuleInput& c) {
  using enum schema::OverheadType;
  const Chosen chosen = ChosenOf(c);
  Finding finding{.code = "capture_distortion",
                  .advice =
                      "Host times and the gains of host findings are too high; device times are not affected. "
                      "Fewer ranges cost less",
                  .query = {.kind = "updates"}};
  const std::optional<StepSample> sample = SampleSteps(chosen.list);
  if (sample && sample->host_only && sample->count >= 2 && chosen.steps.back().state != schema::StepState::kPartial &&
      Ratio(chosen.MeanTime(), sample->median) > 1.1 && chosen.MeanTime() > sample->upper_decile &&
      !SettlesAt(chosen)) {
    finding.message = fmt::format("The captured update took {} on the host, against {} for undisturbed ones",
                                  FormatDuration(chosen.MeanTime()), FormatDuration(sample->median));
    finding.evidence = {{"update_ns", chosen.MeanTime()}, {"median_ns", sample->median}};
    return {finding};
  }
  if (c.analysis.selection().scopes.empty()) return {};
  const Scope& scope = c.analysis.selection().scopes.front();
  std::vector<Interval> times;
  for (const Overhead& record : scope.trace().overheads) {
    if (record.type == kBufferFlush || record.type == kInstrumentation || record.type == kResource ||
        record.type == kBufferRequest)
      times.push_back(record.time);
  }
  const Nanos overhead = IntervalSet(std::move(times)).Intersect(scope.windows()).length();
  if (Ratio(overhead, scope.windows().length()) <= 0.05) return {};
  finding.message = fmt::format("The profiler itself worked for {} of the update", FormatDuration(overhead));
  finding.evidence = {{"overhead_ns", overhead}};
  return {finding};
}

Findings FindLastingSlowdown(const RuleInput& c) {
  constexpr double kLeastRatio = 1.1;  // The least that has been reported of CUPTI.
  constexpr int64_t kFewestBefore = 2;
  constexpr int64_t kFewestAfter = 5;
  const Chosen chosen = ChosenOf(c);
  if (c.analysis.selection().scopes.empty()) return {};
  const Scope& scope = c.analysis.selection().scopes.front();
  if (chosen.list.basis != StepBasis::kCapture || scope.ops().empty()) return {};
  std::vector<Nanos> before;
  std::vector<Nanos> after;
  for (const Step& step : chosen.list.steps) {
    if (IsSteady(chosen.list, step))
      (step.number < chosen.steps.front().number ? before : after).push_back(step.host.length());
  }
  if (std::ssize(before) < kFewestBefore || std::ssize(after) < kFewestAfter) return {};
  std::vector<Interval> work;
  for (const OpId id : scope.ops()) {
    if (scope.trace().ops[id].timed) work.push_back(scope.trace().ops[id].time);
  }
  // Early steps are also quick on the host while it runs ahead of the GPU, until the launch queue is full.
  const Nanos gpu_time = IntervalSet(std::move(work)).length() / std::ssize(chosen.steps);
  const Nanos slowest_before = std::ranges::max(before);
  const auto as_quick = std::ranges::count_if(after, [&](Nanos time) { return time <= slowest_before; });
  const Nanos median_before = LowerMedian(before);
  const Nanos median_after = LowerMedian(after);
  if (Ratio(median_after, std::max(slowest_before, gpu_time)) <= kLeastRatio || 10 * as_quick > std::ssize(after))
    return {};
  return {{.code = "lasting_slowdown",
           .message = fmt::format("Updates took {} on the host before the capture, and take {} after it",
                                  FormatDuration(median_before), FormatDuration(median_after)),
           .advice = "CUPTI can keep slowing launches once it has traced them, which also hides how much the capture "
                     "was slowed. Try --finalize. If the change does not move with --update, it is the program's own",
           .query = {.kind = "updates"},
           .evidence = {{"before_ns", median_before}, {"after_ns", median_after}}}};
}

Findings FindOversubscription(const RuleInput& c) {
  for (const RankProfile* rank : c.analysis.profiles()) {
    const Provenance& process = rank->provenance;
    if (!process.cores || !process.busy_threads || *process.busy_threads <= 1.2 * *process.cores) continue;
    return {{.code = "oversubscribed",
             .message = fmt::format("{:.1f} threads were running or ready to, on {:.3g} usable {}",
                                    *process.busy_threads, *process.cores, *process.cores == 1 ? "core" : "cores"),
             .advice = "Host times include waiting for a core. Libraries size their pools by the machine, not the "
                       "container: set OMP_NUM_THREADS, use fewer workers, or ask for more cores",
             .query = {.kind = "slowest"},
             .evidence = {{"busy_threads", *process.busy_threads}, {"cores", *process.cores}}}};
  }
  return {};
}

}  // namespace tracegraph
