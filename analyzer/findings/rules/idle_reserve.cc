// A caching allocator holds far more than the program uses.

#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

// A healthy allocator reserves somewhat more than is in use, so both thresholds must be exceeded.
constexpr int64_t kIdleReserveFactor = 2;
constexpr int64_t kLeastIdleReserve = 256 << 20;

Findings FindIdleReserve(const RankInput& c) {
  const MemoryPeaks& use = c.rank.memory;
  if (!use.reserve) return {};
  const auto seen = use.device_peaks.find(use.reserve->device);
  std::optional<int64_t> used = use.reserve->peak_bytes;
  if (seen != use.device_peaks.end() && use.measure == MemoryMeasure::kTensor)
    used = std::max(used.value_or(0), seen->second);
  const int64_t reserved = use.reserve->reserved_bytes;
  if (!used || reserved < kIdleReserveFactor * *used || reserved - *used < kLeastIdleReserve) return {};
  return {{.code = "idle_reserve",
           .message = fmt::format("The allocator reserves {}, and at most {} is in use", FormatBytes(reserved),
                                  FormatBytes(*used)),
           .advice = "Changing sizes fragment it, or an earlier phase needed more. Try "
                     "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or empty_cache() once after that phase",
           .query = {.kind = "memory"},
           .evidence = {{"reserved_bytes", reserved}, {"peak_bytes", *used}},
           .weight = static_cast<double>(reserved - *used)}};
}

}  // namespace

Rule IdleReserveRule() { return {.find = FindIdleReserve, .category = Category::kWaste, .basis = Basis::kProfile}; }

}  // namespace tracegraph
