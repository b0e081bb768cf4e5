// Finds what makes a run's mean step slower than a typical one: steps that are slow with a period, steps that are slow
// now and then, and drift.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/analysis/run_series.h"

namespace tracegraph {

inline constexpr int64_t kLongPeriod = 4;  // With a shorter one, the slow steps are as typical as the others.

struct SlowSteps {
  std::vector<size_t> rows;  // In the series.
  std::optional<int64_t> period;
  double typical_ns = 0;  // The mean of what they would take if they were typical,
  double extra_ns = 0;    // and of what they take beyond that.
  double cost_ns = 0;     // What they add to the mean step. With a period, that is over whole periods.
};

struct Drift {
  double first_ns = 0;  // The level at the run's start, and at its end.
  double last_ns = 0;
  double cost_ns = 0;  // The mean step less the first level.
};

struct StepPatterns {
  std::vector<SlowSteps> periodic;
  std::optional<SlowSteps> occasional;
  std::optional<Drift> drift;
};

// Each step is measured against those of its kind and size, and against the noise of its kind.
StepPatterns FindPatterns(const RunSeries& series);

}  // namespace tracegraph
