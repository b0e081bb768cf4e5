// Finds the CPU work that takes the most time on the critical path and that no stall explains. Without a GPU, that is
// all CPU work.
#include <map>

#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

constexpr size_t kMostSpans = 5;

// Spans with the same name are reported together, wherever they are in the tree.
struct Work {
  Nanos time = 0;
  PathTally paths;
};

Edit SpeedUp(const RuleInput& c, std::string_view name, double factor) {
  std::vector<uint8_t> named;
  for (const PathId id : c.paths().nodes().ids()) named.push_back(c.paths().Name(id) == name ? 1 : 0);
  return c.OnUnclaimed([named = std::move(named), factor](const StepGraph& step, Lags& lags) {
    ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
      if (edge.OnHost() && named[edge.path.index()] != 0) Scale(lag, factor);
    });
  });
}

const char* SpecificAdvice(const RuleInput& c, PathId path) {
  const std::string_view name = c.paths().Name(path);
  if (schema::WaitsForDevice(schema::RoleOfApi(name)))
    return "This is waiting for the GPU, whose work is not in the trace. Record it with GPU tracing on";
  if (c.analysis.phases()[path] == Phase::kDataLoader)
    return "Load ahead of time: add workers and prefetching, or cache what each item computes";
  if (name == "recompute")
    return "Activation checkpointing runs this code a second time. If memory allows, checkpoint fewer blocks";
  return name == kCompileSpanName ? "query --kind compilations says what was compiled, and why" : nullptr;
}

Findings FindDominantSpans(const RuleInput& c) {
  Column<PathNode, Nanos> own(c.paths().nodes().size(), 0);
  c.ForEachUnclaimedPiece([&own](const StepGraph& /*step*/, const Edge& edge, Nanos length) {
    if (edge.OnHost()) own[edge.path] += length;
  });
  std::map<std::string_view, Work> by_name;
  Column<PathNode, bool> has_children(own.size(), false);
  for (const PathId id : own.ids()) {
    if (id != Paths::kRoot) has_children[c.paths().nodes()[id].parent] = true;
    if (own[id] == 0) continue;
    Work& work = by_name[c.paths().Name(id)];
    work.time += own[id];
    work.paths.Add(id, own[id]);
  }

  Findings findings;
  for (const auto* entry : Largest(by_name, kMostSpans, c.least(), c.large())) {
    const auto& [name, work] = *entry;
    const PathId path = work.paths.Heaviest(c.paths());
    const bool outer = has_children[path] || path == Paths::kRoot;
    const char* advice = SpecificAdvice(c, path);
    const bool asks = advice == nullptr && !IsOperator(c.paths(), path);
    if (advice == nullptr) {
      advice = (outer || name == kNoSpanName) && asks
                   ? "Add ranges there to see what takes the time"
                   : "Make it faster, call it less often, or run it beside the rest; a CPU profiler sees inside it";
    }
    const bool in_no_span = name.empty() || name == kNoSpanName;
    findings.push_back(
        {.code = "dominant_span",
         .subject = std::string(name),
         .path = path,
         .message = fmt::format("{}{} is {} of the critical path ({})",
                                in_no_span ? "Code in no span" : NameOf(c.paths(), path),
                                outer && !name.empty() ? ", outside its inner spans," : "",
                                FormatPercent(static_cast<double>(work.time), static_cast<double>(c.model().wall_ns())),
                                FormatDuration(work.time)),
         .advice = advice,
         .in_host_code = !IsOperator(c.paths(), path),
         .asks_what_runs = asks,
         .query = in_no_span ? QueryRequest{.kind = "critical-path"}
                             : QueryRequest{.kind = "slowest", .select = SelectText(c.paths(), path), .sort = "self"},
         .evidence = {{"critical_ns", work.time}},
         .assumes = "its own code runs twice as fast",
         .fix = SpeedUp(c, name, 0.5),
         .ceiling = SpeedUp(c, name, 0),
         .owned_ns = work.time});
  }
  return findings;
}

}  // namespace

Rule DominantSpansRule() {
  return {.find = FindDominantSpans, .category = Category::kSpeed, .basis = Basis::kReplay, .uses = {Evidence::kSpans}};
}

}  // namespace tracegraph
