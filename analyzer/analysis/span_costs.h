// Host and device time by span path, and by single span.
#pragma once

#include <cstdint>
#include <optional>

#include "analyzer/base/stats.h"
#include "analyzer/link/selection.h"

namespace tracegraph {

// Sums of timed GPU work. Unlike busy time, they count overlapping work twice.
struct WorkTotals {
  int64_t kernels = 0;
  Nanos kernel_ns = 0;
  int64_t copies = 0;
  Nanos copy_ns = 0;

  int64_t fills = 0;
  Nanos fill_ns = 0;
  int64_t graphs = 0;
  Nanos graph_ns = 0;

  void Add(const DeviceOp& op);
  void Add(const WorkTotals& other);
  Nanos device_ns() const { return kernel_ns + copy_ns + fill_ns + graph_ns; }
};

struct PathCost {
  Stats host;
  Nanos self_ns = 0;
  std::optional<Nanos> first_start;  // None if the path has no span of its own, or only a reported total.
  bool inferred = false;             // The path's spans are on a helper thread.
  WorkTotals own;                    // Launched directly under the path.
  WorkTotals all;                    // Children included.
  WorkTotals grafted;                // The part of `all` that helper threads launched.
};

// Over all ranks. The root's `all` is the total.
Column<PathNode, PathCost> CostsByPath(const Selection& selection);

// The GPU work launched within one span on its own thread. This is Nsight Systems' GPU projection of a range.
struct Projection {
  WorkTotals work;
  int64_t launches = 0;            // Calls that produced GPU work.
  std::optional<Interval> device;  // From the first work's start to the last one's end, idle time included.
};

Column<Span, Projection> ProjectSpans(const Scope& scope);

}  // namespace tracegraph
