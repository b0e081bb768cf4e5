// A buffer of one size is allocated and freed again and again.
#include <map>
#include <tuple>

#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

// Driver allocations are slow at any size. A framework's own allocations cost little unless they are many and large,
// and nothing with a caching allocator.
constexpr int64_t kFewestTensorBuffers = 8;  // In each step.
constexpr int64_t kLargeTensorBuffer = 1 << 20;

Findings FindReusableBuffers(const RankInput& c) {
  struct Series {
    int64_t bytes = 0;  // Summed over the series.
    int64_t count = 0;
    Nanos free_from = -kLargestTime;
  };
  const Column<PathNode, uint32_t> order = c.paths().AlphabeticalOrder();
  std::map<std::tuple<uint32_t, PathId, MemoryMeasure, int64_t>, Series> series;
  for (const Allocation& each : c.memory().allocations) {
    const MemoryEvent& event = each.event();
    if (!each.path || !each.freed_path || event.async) continue;
    Series& same = series[{order[each.path], each.path, event.measure, event.bytes}];
    if (event.origin.time < same.free_from) continue;
    same = {SaturatingSum(same.bytes, event.bytes), same.count + 1, each.freed->origin.time};
  }
  const int64_t steps = std::ssize(c.scope().steps());
  std::erase_if(series, [&](const auto& entry) {
    const auto& [place, path, measure, bytes] = entry.first;
    if (measure == MemoryMeasure::kDriver) return entry.second.count < 2 || c.Found("allocation_calls");
    return entry.second.count < kFewestTensorBuffers * steps || bytes < kLargeTensorBuffer ||
           c.memory().reserve.has_value();
  });
  if (series.empty()) return {};
  const auto& [key, most] = *std::ranges::max_element(series, {}, [](const auto& entry) { return entry.second.bytes; });
  const auto& [place, path, measure, bytes] = key;
  return {{.code = "reusable_buffers",
           .path = path,
           .message = fmt::format("A buffer of {} is allocated and freed {} times {}", FormatBytes(bytes),
                                  FormatCount(most.count), Where(c.paths(), path)),
           .advice = "No two are live at once, so allocate one and reuse it, as with out= or an in-place operation",
           .query = {.kind = "memory", .select = SelectText(c.paths(), path)},
           .evidence = {{"bytes", bytes}, {"count", most.count}, {"series", std::ssize(series)}},
           .weight = static_cast<double>(most.bytes)}};
}

}  // namespace

Rule ReusableBuffersRule() {
  return {
      .find = FindReusableBuffers, .category = Category::kWaste, .basis = Basis::kEvents, .needs = {Evidence::kMemory}};
}

}  // namespace tracegraph
