// Memory that is kept without need, or taken again and again.
#include <map>

#include "analyzer/findings/finding.h"

namespace tracegraph {
namespace {

constexpr int64_t kKib = 1024;
constexpr int64_t kMib = kKib * kKib;

struct HeldMemory {
  int64_t bytes = 0;
  int64_t storage_bytes = 0;
  const Tensor* maker = nullptr;
};

}  // namespace

Findings FindSmallViews(const RuleInput& c) {
  const Scope& scope = c.analysis.selection().scopes.front();
  std::map<uint64_t, HeldMemory> storages;
  for (const Tensor& tensor : scope.trace().tensors) {
    if (!tensor.storage || !tensor.storage_bytes || !tensor.bytes || !scope.PathOf(tensor.origin)) continue;
    HeldMemory& held =
        storages.try_emplace(*tensor.storage, HeldMemory{0, tensor.storage_bytes.value_or(0), &tensor}).first->second;
    if (tensor.held) held.bytes = SaturatingSum(held.bytes, tensor.bytes.value_or(0));
  }
  HeldMemory all;
  int64_t count = 0;
  PathTally paths;
  for (const auto& [id, held] : storages) {
    if (held.bytes == 0 || held.storage_bytes < 64 * kKib || held.bytes > held.storage_bytes / 8) continue;
    ++count;
    all = {SaturatingSum(all.bytes, held.bytes), SaturatingSum(all.storage_bytes, held.storage_bytes)};
    paths.Add(scope.PathOf(held.maker->origin), held.storage_bytes);
  }
  if (count == 0) return {};
  const PathId path = paths.Heaviest(c.paths());
  return {{.code = "view_holds_storage",
           .path = path,
           .message = fmt::format("Views of {} keep {} alive past the update, in {} made {}", FormatBytes(all.bytes),
                                  FormatBytes(all.storage_bytes), Counted(count, "storage"), Where(c.paths(), path)),
           .advice = "Keep a copy of the slice (clone()), so that the rest can be freed",
           .query = {.kind = "heaviest", .select = SelectText(c.paths(), path)},
           .evidence = {{"storages", count}, {"view_bytes", all.bytes}, {"storage_bytes", all.storage_bytes}}}};
}

Findings FindRetainedMemory(const RuleInput& c) {
  const Selection& selection = c.analysis.selection();
  for (size_t i = 0; i < selection.scopes.size(); ++i) {
    const std::optional<MemoryMeasure> measure = c.analysis.memory()[i].measure;
    const std::optional<Retained> retained = measure ? FindRetained(selection.scopes[i], *measure) : std::nullopt;
    if (!retained || retained->growth_bytes < kKib) continue;
    PathTally paths;
    for (const Allocation& each : retained->survivors) paths.Add(each.path, each.event().bytes);
    const PathId path = paths.Heaviest(c.paths());
    return {{.code = "retained_memory",
             .path = path,
             .message = fmt::format("Memory grows by {} an update: the next does not free {} made {}{}",
                                    FormatBytes(retained->growth_bytes),
                                    Counted(std::ssize(retained->survivors), "allocation"),
                                    retained->survivors.size() > 1 ? "mostly " : "", Where(c.paths(), path)),
             .advice = "Look for a list or a running total that keeps tensors, or a loss with its graph; keep .item() "
                       "instead. A cache that is still filling looks the same",
             .query = {.kind = "memory", .select = SelectText(c.paths(), path), .sort = "outlives"},
             .evidence = {{"growth_bytes", retained->growth_bytes},
                          {"allocations", std::ssize(retained->survivors)},
                          {"rank", selection.scopes[i].trace().rank}}}};
  }
  return {};
}

Findings FindReusableBuffers(const RuleInput& c) {
  struct Series {
    int64_t bytes = 0;  // In all.
    int64_t count = 0;
    Nanos free_from = -kLargestTime;
  };
  const Column<PathNode, uint32_t> order = c.paths().AlphabeticalOrder();
  std::map<std::tuple<uint32_t, PathId, MemoryMeasure, int64_t>, Series> series;
  for (const Allocation& each : c.analysis.memory().front().allocations) {
    const MemoryEvent& event = each.event();
    if (!each.path || !each.freed_path || event.async) continue;
    Series& same = series[{order[each.path], each.path, event.measure, event.bytes}];
    if (event.origin.time < same.free_from) continue;
    same = {SaturatingSum(same.bytes, event.bytes), same.count + 1, each.freed->origin.time};
  }
  // The driver is slow at any size. Logical allocations count only if many and large, and not under a caching
  // allocator.
  const int64_t steps = std::ssize(c.analysis.selection().scopes.front().steps());
  std::erase_if(series, [&](const auto& entry) {
    const auto& [rank, path, measure, bytes] = entry.first;
    if (measure == MemoryMeasure::kDriver) return entry.second.count < 2 || c.Found("allocation_calls");
    return entry.second.count < 8 * steps || bytes < kMib || c.analysis.memory().front().reserve.has_value();
  });
  if (series.empty()) return {};
  const auto& [key, most] = *std::ranges::max_element(series, {}, [](const auto& entry) { return entry.second.bytes; });
  const auto& [rank, path, measure, bytes] = key;
  return {{.code = "reusable_buffers",
           .path = path,
           .message = fmt::format("A buffer of {} is allocated and freed {} times {}", FormatBytes(bytes),
                                  FormatCount(most.count), Where(c.paths(), path)),
           .advice = "No two are live at once, so allocate one and reuse it, as with out= or an in-place operation",
           .query = {.kind = "memory", .select = SelectText(c.paths(), path)},
           .evidence = {{"bytes", bytes}, {"count", most.count}, {"series", std::ssize(series)}}}};
}

Findings FindIdleReserve(const RuleInput& c) {
  for (const MemoryUse& use : c.analysis.memory()) {
    if (!use.reserve) continue;
    const auto seen = use.device_peaks.find(use.reserve->device);
    std::optional<int64_t> used = use.reserve->peak_bytes;
    if (seen != use.device_peaks.end() && use.measure == MemoryMeasure::kTensor)
      used = std::max(used.value_or(0), seen->second);
    const int64_t reserved = use.reserve->reserved_bytes;
    if (!used || reserved < 2 * *used || reserved - *used < 256 * kMib) continue;
    return {{.code = "idle_reserve",
             .message = fmt::format("The allocator reserves {}, and at most {} is in use", FormatBytes(reserved),
                                    FormatBytes(*used)),
             .advice = "Changing sizes fragment it, or an earlier phase needed more. Try "
                       "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or empty_cache() once after that phase",
             .query = {.kind = "memory"},
             .evidence = {{"reserved_bytes", reserved}, {"peak_bytes", *used}}}};
  }
  return {};
}

}  // namespace tracegraph
