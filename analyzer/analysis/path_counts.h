// What happens directly under each span path, in figures that do not depend on timing.
#pragma once

#include <cstdint>
#include <span>

#include "analyzer/analysis/allocations.h"
#include "analyzer/link/selection.h"

namespace tracegraph {

struct PathCounts {
  int64_t spans = 0;
  int64_t launches = 0;  // Kernel and CUDA graph launches.
  int64_t syncs = 0;     // Calls that wait for the GPU, including blocking memcpys.
  int64_t copied_bytes = 0;
  int64_t allocated_bytes = 0;  // Tensors or driver allocations, whichever the memory peak counts.
};

// Summed over all ranks. `memory` has one entry for each scope.
Column<PathNode, PathCounts> CountsByPath(const Selection& selection, std::span<const MemoryUse> memory);

}  // namespace tracegraph
