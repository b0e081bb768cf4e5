#include "analyzer/analysis/step_times.h"

#include <algorithm>
#include <vector>

#include "analyzer/base/stats.h"

namespace tracegraph {

bool IsSteady(const StepList& list, const Step& step) {
  return step.state == (list.basis == StepBasis::kCapture ? schema::StepState::kClean : schema::StepState::kCaptured);
}

Nanos ComparableTime(const StepList& list, const Step& step) {
  return (list.basis == StepBasis::kCapture ? step.host : step.window.value_or(step.host)).length();
}

std::optional<int64_t> ProbedNumber(const Trace& trace) {
  if (!trace.probed || !trace.capture) return std::nullopt;
  // A program that is killed may leave the step itself unrecorded, though not the one before it.
  std::optional<int64_t> number;
  const Nanos end = trace.probed->time.end;
  for (const LoggedStep& step : trace.capture->steps) {
    if (step.host.start <= end)
      number = std::max(number.value_or(0), step.number + (step.host.end < trace.probed->time.start ? 1 : 0));
  }
  return number;
}

std::span<const Step> FullyRecorded(const StepList& list) {
  const auto whole = [](const Step& step) { return step.window && step.state == schema::StepState::kCaptured; };
  const auto first = std::ranges::find_if(list.steps, whole);
  return {first, std::find_if_not(first, list.steps.end(), whole)};
}

std::optional<StepSample> SampleSteps(const StepList& list) {
  const bool host_only = list.basis == StepBasis::kCapture;
  std::vector<Nanos> times;
  Stats stats;
  for (const Step& step : list.steps) {
    if (IsSteady(list, step)) stats.Add(times.emplace_back(ComparableTime(list, step)));
  }
  if (times.empty() || list.mode == schema::Mode::kWhole) return std::nullopt;
  std::ranges::sort(times);
  return StepSample{stats.count,
                    host_only,
                    times.front(),
                    times[(times.size() - 1) / 2],
                    stats.mean().value_or(0),
                    times.back(),
                    times[times.size() * 9 / 10]};
}

}  // namespace tracegraph
