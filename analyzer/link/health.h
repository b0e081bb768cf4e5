// Checks the nesting that a format declares, before anything is built on it.
#pragma once

#include "analyzer/base/error.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// Adds a fault for each span whose declaration is unsound, and removes that span. Its children stay.
void CheckDeclarations(Trace& trace);

// The trace's first fault as an error or, with `salvage`, all of them as gaps.
absl::Status ReportFaults(Trace& trace, bool salvage);

}  // namespace tracegraph
