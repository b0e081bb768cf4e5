// Joins the kernels of replayed CUDA graphs to the operators, shapes and stacks of a trace of their capture.
#pragma once

#include <absl/status/status.h>

#include "analyzer/trace/trace.h"

namespace tracegraph {

// Both traces must be linked. A replay's nth kernel is its capture's nth launch. Fails if a replay has no capture with
// as many launches, of the same kernels where the capture names them, and else of operators that fit them. With
// `salvage` such replays are a gap.
absl::Status JoinGraphCapture(const Trace& capture, bool salvage, Trace& trace);

}  // namespace tracegraph
