// The memory figures that `summary` and `query --kind memory` share.
#pragma once

#include "analyzer/evidence/document.h"
#include "analyzer/evidence/inquiry.h"

namespace tracegraph {

// Peaks are those of the fullest device or rank, since that is the one that runs out.
Json MemoryFigures(const Inquiry& inquiry);

// The level of the memory that the peak is of, at no more than `most` points. Null without such events.
Json MemoryCurve(const Inquiry& inquiry, size_t most);

}  // namespace tracegraph
