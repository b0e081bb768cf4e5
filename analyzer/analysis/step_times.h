// How the chosen step compares with the others of its run.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/link/steps.h"

namespace tracegraph {

// Statistics of the steady steps: after warm-up, complete, and not slowed by tracegraph's capture. In a dump these are
// the clean steps, by CPU time. In a trace that records every step alike, they are all complete steps after warm-up, by
// wall time.
struct StepSample {
  int64_t count = 0;
  bool host_only = false;
  Nanos min = 0;
  Nanos median = 0;  // The lower median.
  Nanos mean = 0;
  Nanos max = 0;
  Nanos upper_decile = 0;
};

bool IsSteady(const StepList& list, const Step& step);

// A step's duration in the measure that all steps of the list have: CPU time in a dump, otherwise wall time.
Nanos ComparableTime(const StepList& list, const Step& step);

// The number of the trace's probed step, if it has one.
std::optional<int64_t> ProbedNumber(const Trace& trace);

// The first consecutive run of complete, fully recorded steps after warm-up. Empty if there are none.
std::span<const Step> FullyRecorded(const StepList& list);

std::optional<StepSample> SampleSteps(const StepList& list);

}  // namespace tracegraph
