// Checks the nesting that a format declares, before anything is built on it.
#pragma once

#include "analyzer/base/error.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// Adds a fault for each span with an invalid id or parent, and removes that span. Its children stay.
void CheckDeclarations(Trace& trace);

// Returns the trace's first fault as an error. With `salvage`, turns all faults into gaps instead.
absl::Status ReportFaults(Trace& trace, bool salvage);

}  // namespace tracegraph
