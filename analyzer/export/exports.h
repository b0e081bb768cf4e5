// The chosen steps in other tools' formats.
#pragma once

#include <ostream>

#include "analyzer/analysis/analysis.h"

namespace tracegraph {

// Chrome's trace format, laid out as PyTorch's profiler does, with an arrow from each launch to its work. Reading it
// back gives the same spans, work and attribution. Ranks are on one timeline, by the estimates of their offsets.
void WriteChrome(const Analysis& analysis, std::ostream& out);

// One line a span path, "outer;inner NANOSECONDS". The weight is host self time or, with `device_time`, the time of
// the device work launched there, which then forms the leaves.
void WriteFolded(const Selection& selection, bool device_time, std::ostream& out);

// The dataflow for Graphviz, with a cluster for each phase. A dashed edge leads from an operation to its gradient's.
void WriteDot(const Analysis& analysis, const Selector& selector, std::ostream& out);

}  // namespace tracegraph
