// Decides which GPU records belong to a capture. Work is chosen by the call that launched it, never by its own times,
// which may be missing, skewed or absurd.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "inject/capture/clock.h"
#include "inject/capture/device_records.h"
#include "inject/capture/step_counter.h"
#include "schema/vocabulary.h"

namespace tracegraph::inject {

struct Progress {
  size_t launches_waiting = 0;  // Launched during the capture, with no device record yet.
  size_t empty_graphs = 0;      // Graph launches with no record, although later work or a later sync has finished.
  size_t work_in = 0;           // Device records of launches during the capture.
};

Progress MeasureProgress(const DeviceRecords& records, Interval capture);

// Why `time` is unusable, if it is. `plausible` spans everything that can have been traced.
schema::Untimed CheckTimes(Interval time, Interval plausible);

// A launch callback comes a little after its call began. For steps that are marked by a launch, moves the bounds of the
// steps and of the capture back to the start of that call.
void SnapToLaunches(const DeviceRecords& records, std::vector<StepTimes>& steps, Interval& capture);

// Keeps the calls made during `capture` and all records that they produced. As context, also keeps other work that was
// on a GPU during the capture's window, with its launches, and the earlier records of events that the capture waited
// for. Returns the number of calls dropped because their times cannot be right.
int64_t KeepCapture(DeviceRecords& records, Interval capture, Interval plausible);

// If there are kernel launches but no kernel records, and no problem explains that yet, gives the reason.
std::optional<Problem> ExplainNoKernels(const DeviceRecords& records);

}  // namespace tracegraph::inject
