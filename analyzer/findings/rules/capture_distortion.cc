// Warns when recording slowed the captured step.

#include "analyzer/findings/rule.h"
#include "analyzer/findings/settling.h"

namespace tracegraph {
namespace {

// Above these thresholds, the distortion is as large as the smaller gains that findings report.
constexpr double kDistorted = 1.1;         // The captured step's time over the median of the others.
constexpr double kNotableOverhead = 0.05;  // The share of the step that CUPTI reports as its own overhead.

Findings FindCaptureDistortion(const RankInput& c) {
  using enum schema::OverheadType;
  Finding finding{.code = "capture_distortion",
                  .advice =
                      "Host times and the gains of host findings are too high; device times are not affected. "
                      "Fewer ranges cost less",
                  .query = {.kind = "updates"}};
  const std::optional<StepSample> sample = SampleSteps(c.rank.list);
  if (sample && sample->host_only && sample->count >= 2 &&
      c.rank.chosen().back().state != schema::StepState::kPartial &&
      Ratio(MeanChosenTime(c.rank), sample->median) > kDistorted && MeanChosenTime(c.rank) > sample->upper_decile &&
      !SettlesAt(c.rank)) {
    finding.message = fmt::format("The captured update took {} on the host, against {} for undisturbed ones",
                                  FormatDuration(MeanChosenTime(c.rank)), FormatDuration(sample->median));
    finding.evidence = {{"update_ns", MeanChosenTime(c.rank)}, {"median_ns", sample->median}};
    finding.weight = Ratio(MeanChosenTime(c.rank), sample->median);
    return {finding};
  }
  if (c.selected.scope == nullptr) return {};
  const Scope& scope = c.scope();
  std::vector<Interval> times;
  // A flush on a thread that launches nothing, such as our own, does not hold the program up.
  Column<Thread, bool> launches(scope.trace().threads.size(), false);
  for (const CallId id : scope.calls())
    launches[scope.trace().calls[id].thread] =
        launches[scope.trace().calls[id].thread] || scope.trace().calls[id].has_work;
  for (const Overhead& record : scope.trace().overheads) {
    if (record.thread && !launches[record.thread]) continue;
    if (record.type == kBufferFlush || record.type == kInstrumentation || record.type == kResource ||
        record.type == kBufferRequest)
      times.push_back(record.time);
  }
  const Nanos overhead = IntervalSet(std::move(times)).Intersect(scope.windows()).length();
  if (Ratio(overhead, scope.windows().length()) <= kNotableOverhead) return {};
  finding.message = fmt::format("The profiler itself worked for {} of the update", FormatDuration(overhead));
  finding.evidence = {{"overhead_ns", overhead}};
  finding.weight = Ratio(overhead, scope.windows().length());
  return {finding};
}

}  // namespace

Rule CaptureDistortionRule() {
  return {.find = FindCaptureDistortion, .category = Category::kWarning, .basis = Basis::kProfile};
}

}  // namespace tracegraph
