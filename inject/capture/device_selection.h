// Decides which device records belong to a capture. Work is chosen by the call that launched it, never by its own
// times, which may be missing, skewed or absurd.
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
  size_t empty_graphs = 0;      // Graph launches with none, although the program has since seen later work end.
  size_t work_in = 0;           // Device records of launches during the capture.
};

Progress MeasureProgress(const DeviceRecords& records, Interval capture);

// `plausible` spans everything that can have been traced.
schema::Untimed CheckTimes(Interval time, Interval plausible);

// A launch callback comes a little after its call began. Moves the bounds of steps that a launch marks, and of the
// capture, back to the start of that call.
void SnapToLaunches(const DeviceRecords& records, std::vector<StepTimes>& steps, Interval& capture);

// Keeps the calls made during `capture` and all that they led to, and, as context, other work that was on a device
// during the capture's window, with its launches, and the earlier records of events that it waited for. Returns the
// number of calls that were left out because their times cannot be right.
int64_t KeepCapture(DeviceRecords& records, Interval capture, Interval plausible);

// Why the launches that are kept have no kernel at all, if that is so and no problem says why yet.
std::optional<Problem> ExplainNoKernels(const DeviceRecords& records);

}  // namespace tracegraph::inject
