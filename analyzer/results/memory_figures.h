// The memory figures that the summary, `query --kind memory` and the viewer share.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/results/document.h"

namespace tracegraph {

struct LiveBytes {
  std::string category;
  int64_t bytes = 0;
};
void Declare(FieldList<LiveBytes>& f);

struct MemoryFigures {
  std::optional<MemoryMeasure> measure;
  std::optional<int64_t> peak_bytes;
  std::optional<int64_t> host_peak_bytes;
  std::optional<int64_t> driver_peak_bytes;
  std::optional<int64_t> pool_peak_bytes;
  std::optional<int64_t> reserved_bytes;
  std::optional<int64_t> allocator_peak_bytes;
  std::optional<int64_t> outliving_bytes;
  std::optional<int64_t> freed_older_bytes;
  std::optional<std::vector<LiveBytes>> live_at_peak;
};
void Declare(FieldList<MemoryFigures>& f);

// Peaks are those of the fullest device or rank, since that is the one that runs out.
MemoryFigures MemoryFiguresOf(const Analysis& analysis);

struct MemoryCurve {
  int64_t rank = 0;
  std::optional<int64_t> device;
  std::vector<std::array<int64_t, 2>> points;
};
void Declare(FieldList<MemoryCurve>& f);

// Memory in use over time on the device with the highest peak, in at most `most` points. Nullopt if it has no memory
// events.
std::optional<MemoryCurve> MemoryCurveOf(const Analysis& analysis, size_t most);

}  // namespace tracegraph
