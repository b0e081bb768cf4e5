// The summary of one rank over its chosen steps: everything that is known without going back to the events. Totals,
// breakdowns, gaps and comparisons are computed from it, whether the input was a trace or a digest.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analyzer/trace/faults.h"
#include "analyzer/trace/gaps.h"
#include "analyzer/trace/model.h"
#include "analyzer/trace/named_totals.h"
#include "analyzer/trace/provenance.h"
#include "analyzer/trace/step_list.h"

namespace tracegraph {

// How a GPU spent the window. Each figure is the length of a union of intervals, clipped to the window, and includes
// work that other steps launched. `compute`, `exposed_comm`, `exposed_copy` and `idle` sum to the window exactly.
struct DeviceBreakdown {
  bool operator==(const DeviceBreakdown&) const = default;

  int64_t device = 0;
  Nanos busy = 0;
  Nanos compute = 0;  // Kernels other than collectives, memsets, and whole CUDA graphs.
  Nanos comm = 0;
  Nanos exposed_comm = 0;  // Communication that compute does not overlap.
  Nanos copy = 0;
  Nanos exposed_copy = 0;  // Memcpy time that neither compute nor communication overlaps.
  Nanos idle = 0;
};

// A device's busy time, where the format cannot place it on the host's clock.
struct UnplacedBusyTime {
  int64_t device = 0;
  Nanos busy_ns = 0;
};

// Separate measures, never added together: a tensor lies inside a driver allocation.
enum class MemoryMeasure : uint8_t { kDriver, kTensor };
constexpr auto EnumNames(MemoryMeasure /*tag*/) { return schema::Names("driver", "tensor"); }

// Memory that was allocated before the recording is not in a peak, unless the allocator reported its own totals.
struct MemoryPeaks {
  bool followed = false;  // Some allocation was live during the steps.
  // What the figures below count: tensors if any were recorded, else driver allocations.
  std::optional<MemoryMeasure> measure;
  std::map<int64_t, int64_t> device_peaks;  // By device.
  std::optional<int64_t> host_peak;         // Pinned memory, or tensors on the CPU.
  std::optional<int64_t> pool_peak;         // What the stream-ordered allocator's pools held.
  std::optional<int64_t> driver_peak;       // The driver allocation peak of the fullest GPU, whatever `measure` is.
  std::optional<AllocatorSample> reserve;   // The largest reservation that a caching allocator reported.
  int64_t outliving_bytes = 0;              // Allocated in the chosen steps and not freed in them.
  int64_t freed_older_bytes = 0;
};

// Counts and times can be summed across steps and ranks. Peaks and window lengths cannot.
struct RankProfile {
  std::span<const Step> chosen() const {
    const auto start = std::ranges::lower_bound(list.steps, first, {}, &Step::number);
    return {start, static_cast<size_t>(std::min(count, list.steps.end() - start))};
  }

  // The duration of the chosen steps, including their GPU work. Time that two windows share counts once.
  Nanos WallTime() const;

  int64_t rank = 0;
  Provenance provenance;
  std::vector<std::string> gpus;  // The distinct GPU models, in device order.

  // What the input contains.
  bool has_timeline = true;        // False for another tool's totals, which have no steps.
  bool has_host_times = true;      // False if only device work was recorded.
  bool device_tracing = false;     // GPU tracing was on, so no GPU records means that no GPU work ran.
  bool used_gpu = false;           // There is GPU work or a CUDA call anywhere in the recording.
  bool attributed = false;         // The full events are available, and show which span launched which work.
  std::optional<Interval> extent;  // From the first event to the last. Older digests lack it.

  StepList list;      // Every step of the recording.
  int64_t first = 0;  // The number of the first chosen step.
  int64_t count = 0;
  std::optional<int64_t> probed_step;

  // Totals over the chosen steps.
  int64_t spans = 0;
  int64_t calls = 0;
  Stats copies;
  Stats fills;
  Stats graphs;
  NamedTotals by_name;
  std::vector<DeviceBreakdown> devices;
  std::vector<UnplacedBusyTime> unplaced_busy;
  MemoryPeaks memory;

  std::vector<Gap> gaps;
  Faults faults;  // What `--salvage` left out.
};

}  // namespace tracegraph
