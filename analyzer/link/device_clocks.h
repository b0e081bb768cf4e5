// Places each device's clock against the host's by containment: work cannot start before its launch began, nor end
// after a wait for it returned.
#pragma once

#include "analyzer/trace/trace.h"

namespace tracegraph {

// Fills `device_clocks`, and shifts a device's times if they are impossible as recorded. Launches must be linked.
void PlaceDeviceClocks(Trace& trace);

DeviceClockFacts ClockAt(const DeviceClock& clock, Nanos time);

}  // namespace tracegraph
