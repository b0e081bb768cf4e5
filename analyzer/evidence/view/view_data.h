// What the viewer shows beyond the packet and the timeline: longer tables, the tree of paths, and the dataflow.
#pragma once

#include "analyzer/evidence/document.h"
#include "analyzer/evidence/inquiry.h"

namespace tracegraph {

// html/types.d.ts gives its form, which is not offered to other programs.
Json ViewData(const Inquiry& inquiry, const Json& packet);

}  // namespace tracegraph
