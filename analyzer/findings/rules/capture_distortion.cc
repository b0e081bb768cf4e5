// Warns when recording slowed the captured step.

#include "analyzer/findings/rule.h"
#include "analyzer/findings/settling.h"

namespace tracegraph {
namespace {

// Above these thresholds, the distortion is as large as the smaller gains that findings report.
constexpr double kDistorted = 1.1;         // The captured step's time over the median of the others.
constexpr double kNotableOverhead = 0.05;  // The share of the step that CUPTI reports as its own overhead.

// Whether the chosen step is slow as undisturbed ones are too: with their period, their drift or their kind.
bool IsOfAPattern(const RankInput& c) {
  const StepPatterns& patterns = c.analysis.patterns();
  const std::vector<RunStep>& steps = c.analysis.series().steps;
  const Step& chosen = c.rank.chosen().front();
  const auto shares_period = [&](const SlowSteps& slow) {
    return (steps[slow.rows.front()].number - chosen.number) % slow.period.value_or(1) == 0;
  };
  return std::ranges::any_of(patterns.periodic, shares_period) || patterns.drift || chosen.work.chores != 0 ||
         (chosen.work.serves() && chosen.work.kind != schema::StepKind::kDecode);
}

Findings FindCaptureDistortion(const RankInput& c) {
  using enum schema::OverheadType;
  Finding finding{.code = "capture_distortion",
                  .advice =
                      "Host times and the gains of host findings are too high; device times are not affected. "
                      "Fewer ranges cost less",
                  .query = {.kind = "updates"}};
  const std::optional<StepSample> sample = SampleSteps(c.rank.list);
  // Of several captured steps the median counts, so that a slow one of the program's own does not.
  std::vector<Nanos> captured;
  for (const Step& step : c.rank.chosen()) captured.push_back(step.host.length());
  const Nanos time = LowerMedian(std::move(captured));
  if (sample && sample->host_only && sample->count >= 2 && !IsSlowByItself(c.rank) && !IsOfAPattern(c) &&
      c.rank.chosen().back().state != schema::StepState::kPartial && Ratio(time, sample->median) > kDistorted &&
      time > sample->upper_decile && !SettlesAt(c)) {
    finding.message = fmt::format("The captured step took {} on the host, against {} for undisturbed ones",
                                  FormatDuration(time), FormatDuration(sample->median));
    finding.evidence = {{"update_ns", time}, {"median_ns", sample->median}};
    finding.weight = Ratio(time, sample->median);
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
  for (const SpanId id : scope.spans()) {
    const Span& span = scope.trace().spans[id];
    if (scope.trace().names[span.name] == kOwnSpanName) times.push_back(span.time);
  }
  const Nanos overhead = IntervalSet(std::move(times)).Intersect(scope.windows()).length();
  if (Ratio(overhead, scope.windows().length()) <= kNotableOverhead) return {};
  finding.message = fmt::format("The profiler itself worked for {} of the step", FormatDuration(overhead));
  finding.evidence = {{"overhead_ns", overhead}};
  finding.weight = Ratio(overhead, scope.windows().length());
  return {finding};
}

}  // namespace

Rule CaptureDistortionRule() {
  return {.find = FindCaptureDistortion, .category = Category::kWarning, .basis = Basis::kProfile};
}

}  // namespace tracegraph
