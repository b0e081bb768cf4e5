// How the chosen step compares with the others of its run.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/link/steps.h"

namespace tracegraph {

// Of the steps that stand for the program: after warm-up, whole, and not slowed by our capture. In a dump these are
// the clean ones, by host time. In a trace that records every step alike, they are all the rest, by wall time.
struct StepSample {
  int64_t count = 0;
  bool host_only = false;
  Nanos min = 0;
  Nanos median = 0;  // The lower one.
  Nanos mean = 0;
  Nanos max = 0;
  Nanos upper_decile = 0;
};

bool IsSteady(const StepList& list, const Step& step);

// Its time in the measure that all steps of the list have.
Nanos ComparableTime(const StepList& list, const Step& step);

// The number of the trace's probed step, if it has one.
std::optional<int64_t> ProbedNumber(const Trace& trace);

// The first row of whole steps whose every event was recorded, less the warm-up. Empty if there are none.
std::span<const Step> FullyRecorded(const StepList& list);

Nanos LowerMedian(std::vector<Nanos> times);

std::optional<StepSample> SampleSteps(const StepList& list);

}  // namespace tracegraph
