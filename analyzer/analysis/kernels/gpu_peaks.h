// What a GPU can do at most.
#pragma once

#include <array>
#include <optional>

#include "analyzer/trace/trace.h"

namespace tracegraph {

struct GpuPeaks {
  // Each is 0 if it is not known, or if the GPU lacks the format.
  double FlopsPerSecond(schema::Precision precision) const { return flops[static_cast<size_t>(precision)]; }
  double TimesFp32(schema::Precision precision) const { return ratios[static_cast<size_t>(precision)]; }

  using ByPrecision = std::array<double, schema::kNamesOf<schema::Precision>.size()>;
  ByPrecision flops{};
  ByPrecision ratios{};  // These are also known of an unlisted GPU, from its architecture.
  double bytes_per_second = 0;
  int64_t multiprocessors = 0;
  // Half of its fp32 lanes also do the integer work, and its tensor cores are slow enough to keep fed.
  bool is_graphics_chip = false;
};

GpuPeaks PeaksOf(const Trace& trace, int64_t device, const StatedPeaks& stated);

}  // namespace tracegraph
