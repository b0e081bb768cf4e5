// Links GPU work to the call that launched it, by correlation id, and calls to the spans around them. When the work ran
// on the GPU plays no part in this.
#pragma once

#include "analyzer/trace/trace.h"

namespace tracegraph {

// The `launched_at` of work that was queued before the recording began.
inline constexpr Nanos kBeforeRecording = -2 * kLargestTime;

// Sorts calls, operations and memory events, and sets their linked fields. The spans must be nested already.
void LinkLaunches(Trace& trace);

}  // namespace tracegraph
