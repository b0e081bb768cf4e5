// Splits each device's share of the window into compute, exposed communication, exposed copies and idle time.
#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/link/scope.h"

namespace tracegraph {

// One row for each device that has work in the trace, in device order.
std::vector<DeviceBreakdown> BreakDown(const Scope& scope);

}  // namespace tracegraph
