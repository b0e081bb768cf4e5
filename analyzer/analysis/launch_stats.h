// The calls that launch GPU work, and whether the GPU was waiting for them. A CUDA graph launch counts once.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/analysis/time_model.h"

namespace tracegraph {

// With at least this many launches, launch overhead counts as a cause of its own.
inline constexpr int64_t kManyLaunches = 10;

struct Launch {
  CallId call;
  PathId path;
  int64_t operations = 0;
  Nanos device_ns = 0;
  Nanos work_start = 0;
  Nanos queued_ns = 0;   // From the call's return to the start of its first GPU work, or 0 if that began earlier.
  bool starved = false;  // The first GPU work waited only for this call.
};

std::vector<Launch> FindLaunches(const StepGraph& step);

struct SequenceRepeats {
  int64_t same = 0;
  int64_t compared = 0;
};

// How many of the other recorded steps launch what `step` does: the same work, in the same order and sizes.
SequenceRepeats CompareLaunchSequences(const StepIndex& index, const Step& step);

}  // namespace tracegraph
