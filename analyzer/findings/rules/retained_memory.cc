// Each step leaves memory behind that the next does not free.

#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

constexpr int64_t kLeastGrowth = 1 << 10;  // Bytes per step. Keeping each step's loss for logging stays below this.

Findings FindRetainedMemory(const RankInput& c) {
  const std::optional<MemoryMeasure> measure = c.memory().measure;
  const std::optional<Retained> retained = measure ? FindRetained(c.scope(), *measure) : std::nullopt;
  if (!retained || retained->growth_bytes < kLeastGrowth) return {};
  PathTally paths;
  for (const Allocation& each : retained->survivors) paths.Add(each.path, each.event().bytes);
  const PathId path = paths.Heaviest(c.paths());
  return {{.code = "retained_memory",
           .path = path,
           .message =
               fmt::format("Memory grows by {} a step: the next does not free {} made {}{}",
                           FormatBytes(retained->growth_bytes), Counted(std::ssize(retained->survivors), "allocation"),
                           retained->survivors.size() > 1 ? "mostly " : "", Where(c.paths(), path)),
           .advice = "Look for a list or a running total that keeps tensors, or a loss with its graph; keep .item() "
                     "instead. A cache that is still filling looks the same",
           .query = {.kind = "memory", .select = SelectText(c.paths(), path), .sort = "outlives"},
           .evidence = {{"growth_bytes", retained->growth_bytes},
                        {"allocations", std::ssize(retained->survivors)},
                        {"rank", c.rank.rank}},
           .weight = static_cast<double>(retained->growth_bytes)}};
}

}  // namespace

Rule RetainedMemoryRule() {
  return {
      .find = FindRetainedMemory, .category = Category::kWaste, .basis = Basis::kEvents, .needs = {Evidence::kMemory}};
}

}  // namespace tracegraph
