// The memory figures that `summary` and `query --kind memory` share.
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/results/document.h"

namespace tracegraph {

// Peaks are those of the fullest device or rank, since that is the one that runs out.
Json MemoryFigures(const Analysis& analysis);

// The level of the memory that the peak is of, at no more than `most` points. Null without such events.
Json MemoryCurve(const Analysis& analysis, size_t most);

}  // namespace tracegraph
