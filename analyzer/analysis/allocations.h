// Follows each allocation from its start to its free, and finds the peak.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analyzer/link/scope.h"

namespace tracegraph {

// One that was live at some time during the chosen steps.
struct Allocation {
  int64_t rank = 0;
  const MemoryEvent* made = nullptr;   // Null if it is older than the recording.
  const MemoryEvent* freed = nullptr;  // Null if it outlives the recording.
  PathId path;                         // Where it was made; none if not in the chosen steps.
  PathId freed_path;
  bool live_at_peak = false;

  bool is_older() const { return made == nullptr || made->existing; }
  const MemoryEvent& event() const { return made != nullptr ? *made : *freed; }
};

struct MemoryUse : MemoryPeaks {
  std::vector<Allocation> allocations;  // In order of first event.
};

MemoryUse FollowAllocations(const Scope& scope);

// What one step allocates and the next does not free. Memory that each step replaces is not among it.
struct Retained {
  std::vector<Allocation> survivors;
  int64_t growth_bytes = 0;  // Theirs, less what the next step freed of still older memory.
};

// It takes a whole step after the chosen one, or else before it.
std::optional<Retained> FindRetained(const Scope& scope, MemoryMeasure measure);

}  // namespace tracegraph
