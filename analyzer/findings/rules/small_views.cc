// Finds small views that the program keeps, and that keep a large storage alive.
#include <map>

#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

constexpr int64_t kLargeStorage = 64 << 10;  // Smaller storages do not add up to anything that matters.
constexpr int64_t kSmallViewOneIn = 8;       // A view of more than 1/N of its storage wastes little.

struct HeldMemory {
  int64_t bytes = 0;
  int64_t storage_bytes = 0;
  const Tensor* maker = nullptr;
};

Findings FindSmallViews(const RankInput& c) {
  const Scope& scope = c.scope();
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
    if (held.bytes == 0 || held.storage_bytes < kLargeStorage || held.bytes > held.storage_bytes / kSmallViewOneIn)
      continue;
    ++count;
    all = {SaturatingSum(all.bytes, held.bytes), SaturatingSum(all.storage_bytes, held.storage_bytes)};
    paths.Add(scope.PathOf(held.maker->origin), held.storage_bytes);
  }
  if (count == 0) return {};
  const PathId path = paths.Heaviest(c.paths());
  return {{.code = "view_holds_storage",
           .path = path,
           .message = fmt::format("Views of {} keep {} alive past the step, in {} made {}", FormatBytes(all.bytes),
                                  FormatBytes(all.storage_bytes), Counted(count, "storage"), Where(c.paths(), path)),
           .advice = "Keep a copy of the slice (clone()), so that the rest can be freed",
           .query = {.kind = "heaviest", .select = SelectText(c.paths(), path)},
           .evidence = {{"storages", count}, {"view_bytes", all.bytes}, {"storage_bytes", all.storage_bytes}},
           .weight = static_cast<double>(all.storage_bytes)}};
}

}  // namespace

Rule SmallViewsRule() {
  return {.find = FindSmallViews, .category = Category::kWaste, .basis = Basis::kEvents, .needs = {Evidence::kTensors}};
}

}  // namespace tracegraph
