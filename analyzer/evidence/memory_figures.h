// The memory figures that `summary` and `query --kind memory` share.
#pragma once

#include <span>
#include <vector>

#include "analyzer/analysis/allocations.h"
#include "analyzer/evidence/document.h"
#include "analyzer/link/focus.h"

namespace tracegraph {

// Peaks are those of the fullest device or rank, since that is the one that runs out.
Json MemoryFigures(std::span<const MemoryUse> ranks);

}  // namespace tracegraph
