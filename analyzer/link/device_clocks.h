// Bounds the offset between each GPU's clock and the CPU's: GPU work cannot start before its launch call began, nor end
// after a sync that waited for it returned.
#pragma once

#include "analyzer/trace/trace.h"

namespace tracegraph {

// Fills `device_clocks`, and shifts a device's times if they are impossible as recorded. Launches must be linked.
void PlaceDeviceClocks(Trace& trace);

DeviceClockFacts ClockAt(const DeviceClock& clock, Nanos time);

}  // namespace tracegraph
