#include "inject/watch/pace.h"

#include <algorithm>

namespace tracegraph::inject {

void Pace::Add(const StepTimes& step) {
  constexpr size_t kFewestForMedian = 5;
  constexpr size_t kStepsBetweenMedians = 16;  // Finding one costs more than all else that a step's marker does.
  steps_[count_++ % kRecentSteps] = step;
  if (step.number == 1 || step.state == schema::StepState::kProbed) return;
  OfKind& kind = kinds_[IndexOf(step.work.kind)];
  kind.times[kind.count++ % kRecentSteps] = step.length();
  if (kind.count < kFewestForMedian || (kind.count > kStepsBetweenMedians && kind.count % kStepsBetweenMedians != 0))
    return;
  std::array times = kind.times;
  const auto used = static_cast<ptrdiff_t>(std::min(kind.count, kRecentSteps));
  std::nth_element(times.begin(), times.begin() + (used / 2), times.begin() + used);
  kind.median = times[static_cast<size_t>(used / 2)];
}

int64_t Pace::LongestMedian() const { return std::ranges::max_element(kinds_, {}, &OfKind::median)->median; }

int64_t Pace::MeanPeriod() const {
  const size_t used = std::min(count_, kRecentSteps);
  if (used == 0) return 0;
  const int64_t time = steps_[(count_ - 1) % kRecentSteps].host.end - steps_[(count_ - used) % kRecentSteps].host.start;
  return std::max<int64_t>(time / static_cast<int64_t>(used), 1);
}

std::vector<StepTimes> Pace::Latest(size_t count) const {
  std::vector<StepTimes> steps(std::min({count, count_, kRecentSteps}));
  for (size_t i = 0; i < steps.size(); ++i) steps[i] = steps_[(count_ - steps.size() + i) % kRecentSteps];
  return steps;
}

}  // namespace tracegraph::inject
