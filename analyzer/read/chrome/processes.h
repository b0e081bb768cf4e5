// Separates the processes of a Chrome trace. Correlation ids are per process, so each rank needs a trace of its own.
#pragma once

#include <vector>

#include "analyzer/read/chrome/layout.h"

namespace tracegraph::chrome {

// A process is a rank if it calls the GPU or has profiler steps. The threads of any other stay with the first rank.
std::vector<Trace> SplitByProcess(const Layout& layout, Trace trace);

}  // namespace tracegraph::chrome
