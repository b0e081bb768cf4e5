// Decides what `--on-slow` does about each step. The session holds its lock around every call.
#pragma once

#include <cstdint>
#include <optional>

#include "inject/capture/step_times.h"

namespace tracegraph::inject {

class SlowStepPolicy {
 public:
  static constexpr int64_t kMostWritten = 20;
  static constexpr int64_t kMostAtOnce = 5;
  static constexpr int64_t kRefillNs = 60'000'000'000;  // After those, one more may be written in each such time.
  static constexpr int64_t kMostTraced = 3;

  struct Decision {
    bool write = false;                     // Write this step from the ring.
    bool met_limit = false;                 // It would have been written, and is the first that a limit keeps out.
    std::optional<int64_t> next_slow_step;  // They have a period: trace this one.
    bool persists = false;                  // They come in a row: trace the next.
  };

  explicit SlowStepPolicy(double factor) : factor_(factor) {}

  bool IsSlow(const StepTimes& step, int64_t median) const;
  // Call with each slow step.
  Decision Decide(const StepTimes& step);
  // How long a step may run before it is written as stuck.
  int64_t StuckAfter(int64_t median) const;

 private:
  bool MayWrite(const StepTimes& step);

  const double factor_;
  int64_t last_ = 0;  // The latest slow step, its distance from the one before, and how often that distance came.
  int64_t distance_ = 0;
  int64_t repeats_ = 0;
  int64_t written_ = 0;
  int64_t traced_ = 0;
  int64_t traced_distance_ = 0;
  int64_t slowest_written_ = 0;
  int64_t full_at_ = 0;  // When kMostAtOnce may be written again.
  bool met_limit_ = false;
};

}  // namespace tracegraph::inject
