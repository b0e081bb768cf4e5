// The memory figures that `summary` and `query --kind memory` share.
#pragma once

#include "analyzer/evidence/document.h"
#include "analyzer/evidence/inquiry.h"

namespace tracegraph {

// Peaks are those of the fullest device or rank, since that is the one that runs out.
Json MemoryFigures(const Inquiry& inquiry);

}  // namespace tracegraph
