// Gives every stretch in which a device is idle an owner: what its next work was waiting for at that moment.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "analyzer/analysis/time_model.h"

namespace tracegraph {

// When each device of the trace is busy within the step's window, whichever step launched the work.
std::map<int64_t, IntervalSet> BusyTimes(const StepGraph& step);

struct IdlePiece {
  int64_t device = 0;
  Interval time;
  const Edge* owner = nullptr;
};

// A device's pieces tile its idle time in the window exactly. They come by device, and then from the end backwards.
std::vector<IdlePiece> OwnIdleTime(const StepGraph& step);

}  // namespace tracegraph
