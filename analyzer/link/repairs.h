// Mends records that profilers are known to get wrong, each with a gap.
#pragma once

#include <string_view>

#include "analyzer/trace/trace.h"

namespace tracegraph {

// PyTorch gives a Python frame whose return it missed the end of the recording. Such a frame ends with its caller.
void CloseFrames(Trace& trace);

// A kernel cannot outlast several later kernels of its stream. It is taken to end when the next one starts, or a sync
// returns. The operations must be in order of launch.
void EndKernelsInStreamOrder(Trace& trace);

// Ends an operation whose recorded duration is impossible at `end`. `evidence` says what shows that it is.
void CutDuration(Trace& trace, OpId id, Nanos end, std::string_view evidence);

// Older PyTorch gives no address with a memory event. A free is then matched with the latest allocation of its size.
// The events must be in order of time.
void MakeUpAddresses(Trace& trace);

}  // namespace tracegraph
