// Memory-bound kernels that follow each other on one stream.
#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

// The deepest span that holds nearly all of their time.
PathId CommonPlace(const RuleInput& c) {
  constexpr double kMost = 0.7;
  Column<PathNode, Nanos> times(c.paths().nodes().size(), 0);
  for (const StepGraph& step : c.model().slowest()) {
    for (const WorkPart* part : c.analysis.forecaster().ChangeOf(step, FuseChains).changed)
      times[part->path ? part->path : Paths::kRoot] += part->time;
  }
  for (size_t row = times.size(); row-- > 1;) times[c.paths().nodes()[PathId(row)].parent] += times[PathId(row)];
  PathId deepest = Paths::kRoot;
  for (const PathId id : times.ids()) deepest = Ratio(times[id], times[Paths::kRoot]) >= kMost ? id : deepest;
  return deepest;
}

Findings FindFusableChains(const RuleInput& c) {
  const Changed changed = ChangedBy(c, FuseChains);
  if (changed.kernels == 0) return {};
  int64_t longest = 0;
  for (const StepGraph& step : c.model().slowest())
    longest = std::max(longest, c.analysis.forecaster().ChangeOf(step, FuseChains).largest_group);
  const PathId path = CommonPlace(c);
  const bool anywhere = path == Paths::kRoot || c.paths().Name(path) == c.analysis.lead().list.marker ||
                        c.paths().Name(path) == kNoSpanName;
  return {WithForecast(
      c, FuseChains,
      {.code = "fusable_chains",
       .path = path,
       .message = fmt::format("{} ({}) could be fused into {}{}", Counted(changed.kernels, "memory-bound kernel"),
                              FormatDuration(changed.time), FormatCount(changed.groups),
                              anywhere ? "" : ", mostly " + Where(c.paths(), path)),
       .advice = fmt::format(
           "Fuse them {}, so that each tensor is read and written once",
           c.analysis.forecaster().Applies(Compile) ? "with torch.compile or a kernel of your own" : "into one kernel"),
       .query = {.kind = "kernels", .select = SelectText(c.paths(), path), .sort = "count"},
       .evidence = {{"chains", changed.groups},
                    {"kernels", changed.kernels},
                    {"longest_chain", longest},
                    {"kernel_ns", changed.time}},
       .assumes = "each chain is one launch that takes little longer than its longest kernel; other host time stays"})};
}

}  // namespace

Rule FusableChainsRule() {
  return {.find = FindFusableChains,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches, Evidence::kDeviceWork}};
}

}  // namespace tracegraph
