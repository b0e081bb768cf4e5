// What the viewer shows beyond the packet and the timeline: longer tables, the tree of paths, and the dataflow.
#pragma once

#include "analyzer/findings/findings.h"
#include "analyzer/results/document.h"

namespace tracegraph {

// html/types.d.ts gives its form, which is not offered to other programs.
Json ViewData(const DiagnosedAnalysis& analysis, const Speller& spell, const Json& packet);

}  // namespace tracegraph
