// How the chosen update compares with the others of its run.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/link/updates.h"

namespace tracegraph {

// Of the updates that stand for the program: after warm-up, whole, and not slowed by our capture. In a dump these are
// the clean ones, by host time. In a trace that records every update alike, they are all the rest, by wall time.
struct UpdateSample {
  int64_t count = 0;
  bool host_only = false;
  Nanos min = 0;
  Nanos median = 0;  // The lower one.
  Nanos mean = 0;
  Nanos max = 0;
  Nanos upper_decile = 0;
};

bool IsSteady(const UpdateList& list, const Update& update);

// Its time in the measure that all updates of the list have.
Nanos ComparableTime(const UpdateList& list, const Update& update);

// The number of the trace's probed update, if it has one.
std::optional<int64_t> ProbedNumber(const Trace& trace);

// The first row of whole updates whose every event was recorded, less the warm-up. Empty if there are none.
std::span<const Update> FullyRecorded(const UpdateList& list);

Nanos LowerMedian(std::vector<Nanos> times);

std::optional<UpdateSample> SampleUpdates(const UpdateList& list);

}  // namespace tracegraph
