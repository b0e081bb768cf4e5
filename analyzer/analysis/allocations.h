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

// Memory that was allocated before the recording is not in a peak, unless the allocator reported its own totals.
struct MemoryUse {
  std::vector<Allocation> allocations;      // In order of first event.
  std::optional<MemoryMeasure> measure;     // Of the figures below: tensors where there are any.
  std::map<int64_t, int64_t> device_peaks;  // By device.
  std::optional<int64_t> host_peak;         // Pinned memory, or tensors on the CPU.
  std::optional<int64_t> pool_peak;         // What the stream-ordered allocator's pools held.
  std::optional<int64_t> driver_peak;       // Of the fullest device, whatever the measure.
  std::optional<AllocatorSample> reserve;   // The largest that a caching allocator reported.
  int64_t outliving_bytes = 0;              // Made in the chosen steps and not freed in them.
  int64_t freed_older_bytes = 0;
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
