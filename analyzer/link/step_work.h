// Gives each step its kind and size.
#pragma once

#include "analyzer/trace/step_list.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// From a serving engine's marks, the steps' spans, and tags. A server's wait for requests is taken out of the step that
// it follows. Call this before the windows are set.
void DescribeSteps(const Trace& trace, StepList& list);

}  // namespace tracegraph
