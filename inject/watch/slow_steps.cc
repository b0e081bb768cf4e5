#include "inject/watch/slow_steps.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tracegraph::inject {

bool SlowStepPolicy::IsSlow(const StepTimes& step, int64_t median) const {
  constexpr int64_t kLeastExtraNs = 1'000'000;  // The scheduler alone adds less than this to a step now and then.
  return median > 0 && step.length() - median >= kLeastExtraNs &&
         static_cast<double>(step.length()) >= factor_ * static_cast<double>(median);
}

SlowStepPolicy::Decision SlowStepPolicy::Decide(const StepTimes& step) {
  const int64_t distance = last_ > 0 ? step.number - last_ : 0;
  repeats_ = distance == distance_ ? repeats_ + 1 : 1;
  last_ = step.number;
  distance_ = distance;
  Decision decision;
  if (distance > 0 && repeats_ == 2 && distance != traced_distance_ && traced_ < kMostTraced) {
    // Tracing needs a step to warm up in, and a typical one to show beside the slow one.
    constexpr int64_t kLeadSteps = 4;
    ++traced_;
    traced_distance_ = distance;
    decision.persists = distance == 1;
    if (!decision.persists) decision.next_slow_step = step.number + ((kLeadSteps + distance - 1) / distance * distance);
  }
  if (distance == 1 && step.length() < 2 * slowest_written_) return decision;  // The first of a row stands for it.
  decision.write = MayWrite(step);
  decision.met_limit = !decision.write && !std::exchange(met_limit_, true);
  return decision;
}

// A step that is twice as slow as any so far is always written, so that small hiccups cannot use up the limit before
// the stall that matters. There can be only a few such steps.
bool SlowStepPolicy::MayWrite(const StepTimes& step) {
  const int64_t now = step.host.end;
  const bool allowed = written_ < kMostWritten && full_at_ - now <= (kMostAtOnce - 1) * kRefillNs;
  if (!allowed && step.length() < 2 * slowest_written_) return false;
  ++written_;
  full_at_ = std::max(full_at_, now) + kRefillNs;
  slowest_written_ = std::max(slowest_written_, step.length());
  return true;
}

int64_t SlowStepPolicy::StuckAfter(int64_t median) const {
  constexpr int64_t kShortestNs = 5'000'000'000;
  constexpr int64_t kWithoutMedianNs = 30'000'000'000;
  constexpr double kLongestNs = 1e15;
  if (median == 0) return kWithoutMedianNs;
  return std::max<int64_t>(kShortestNs, std::llround(std::min(2 * factor_ * static_cast<double>(median), kLongestNs)));
}

}  // namespace tracegraph::inject
