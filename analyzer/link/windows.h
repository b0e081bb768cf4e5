// Gives each recorded step its window: its host time, moved and stretched to where its GPU work ran.
#pragma once

#include "analyzer/trace/step_list.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// Work that runs beside the steps, such as a long receive or a prefetch on a stream of its own, neither lengthens the
// step that launched it nor delays the next.
void SetWindows(const Trace& trace, StepList& list);

// Whether it is an upload by another thread than the step's, as a data loader makes for a later step.
bool IsPrefetch(const Trace& trace, const Step& step, const DeviceOp& op);

}  // namespace tracegraph
