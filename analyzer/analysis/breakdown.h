// Splits each device's share of the window into compute, exposed communication, exposed copies and idle time.
#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/link/scope.h"

namespace tracegraph {

// Each figure is the length of a union, clipped to the window. `compute`, `exposed_comm`, `exposed_copy` and `idle`
// sum to the window exactly. Any work on the device then counts, whichever update launched it.
struct DeviceBreakdown {
  int64_t rank = 0;
  int64_t device = 0;
  Nanos busy = 0;
  Nanos compute = 0;  // Kernels, fills and whole graphs.
  Nanos comm = 0;
  Nanos exposed_comm = 0;  // Not hidden by compute.
  Nanos copy = 0;
  Nanos exposed_copy = 0;  // Hidden by neither.
  Nanos idle = 0;
};

// One row for each device that the trace has work for, in order.
std::vector<DeviceBreakdown> BreakDown(const Scope& scope);

}  // namespace tracegraph
