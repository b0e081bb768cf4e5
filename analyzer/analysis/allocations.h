// Follows each allocation from its start to its free, and finds the peak.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analyzer/link/scope.h"

namespace tracegraph {

// An allocation that was live at some time during the chosen steps.
struct Allocation {
  int64_t rank = 0;
  const MemoryEvent* made = nullptr;   // Null if allocated before the recording.
  const MemoryEvent* freed = nullptr;  // Null if not freed within the recording.
  PathId path;                         // Where it was allocated. None if outside the chosen steps.
  PathId freed_path;
  bool live_at_peak = false;

  bool is_older() const { return made == nullptr || made->existing; }
  const MemoryEvent& event() const { return made != nullptr ? *made : *freed; }
};

struct MemoryUse : MemoryPeaks {
  std::vector<Allocation> allocations;  // In order of first event.
};

MemoryUse FollowAllocations(const Scope& scope);

// Memory that one step allocates and the next does not free. Buffers that each step replaces are not included.
struct Retained {
  std::vector<Allocation> survivors;
  int64_t growth_bytes = 0;  // The survivors' bytes, minus older memory that the next step freed.
};

// Needs a fully captured step after the chosen one, or else before it. Nullopt if there is neither.
std::optional<Retained> FindRetained(const Scope& scope, MemoryMeasure measure);

}  // namespace tracegraph
