// For each kind of evidence, how much of it the chosen steps have, and why.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "analyzer/analysis/analysis.h"

namespace tracegraph {

enum class Evidence : uint8_t {
  kSpans,
  kLaunches,
  kDeviceWork,
  kWaits,
  kCopyMemory,
  kUpdateTimes,
  kRanks,
  kMemory,
  kTensors,
  kGradients,
};
constexpr auto EnumNames(Evidence /*tag*/) {
  return schema::Names("spans", "launches", "device_work", "waits", "copy_memory", "update_times", "ranks", "memory",
                       "tensors", "gradients");
}

enum class Extent : uint8_t { kUnavailable, kPartial, kComplete };
constexpr auto EnumNames(Extent /*tag*/) { return schema::Names("unavailable", "partial", "complete"); }

struct Covered {
  Evidence evidence{};
  Extent extent{};
  std::string reason;
};

// In the order of `Evidence`.
using Coverage = std::array<Covered, schema::kNamesOf<Evidence>.size()>;

// `gaps` must be all of the analysis's gaps.
Coverage CoverageOf(const Analysis& analysis, const std::vector<Gap>& gaps);

}  // namespace tracegraph
