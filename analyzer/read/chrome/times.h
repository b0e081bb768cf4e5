// Moves a Chrome trace's times from the file's clock to the trace's own.
#pragma once

#include "analyzer/trace/trace.h"

namespace tracegraph::chrome {

// Leaves out times that cannot be right, and shifts the rest so that the first event is at 0.
void Rebase(Trace& trace);

}  // namespace tracegraph::chrome
