// Attributes every stretch of GPU idle time to what the GPU's next work was waiting for at that moment.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "analyzer/analysis/time_model.h"

namespace tracegraph {

// When each device of the trace is busy within the step's window, whichever step launched the work.
std::map<int64_t, IntervalSet> BusyTimes(const StepGraph& step);

// When any of them is.
IntervalSet AnyBusyTime(const StepGraph& step);

struct IdlePiece {
  int64_t device = 0;
  Interval time;
  const Edge* owner = nullptr;
};

// Each GPU's idle time is traced through all of the host's work. No machine gives one process this many.
inline constexpr size_t kMostIdleDevices = 64;

bool HasTooManyDevices(const StepGraph& step);

// A device's pieces cover its idle time in the window exactly. They are sorted by device, then latest first. There are
// none if the step has too many devices.
std::vector<IdlePiece> OwnIdleTime(const StepGraph& step);

}  // namespace tracegraph
