// Finds where the GPU is starved because the CPU spends one long stretch without launching anything.
#include <map>
#include <memory>

#include "analyzer/analysis/launch_stats.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

// A framework takes well under this from one launch to the next, even under a profiler.
constexpr Nanos kLongStretch = 1'000'000;
constexpr Nanos kLongStretchOneIn = 3;  // In a short step, a stretch of 1/N of the step counts as long too.
constexpr size_t kMostStalls = 5;
// A child span with less than 1/N of its parent's stall is reported as part of the parent.
constexpr Nanos kOwnStallOneIn = 5;
constexpr double kPartlyHidden = 1.1;  // Above this ratio of a span's time to its stall, the message gives both.

// The long stretches between launches and syncs. In a step with few launches, every stretch counts as long.
IntervalSet QuietTimes(const StepGraph& step) {
  const Graph& graph = step.graph;
  std::vector<Interval> active;
  for (const Edge& edge : graph.edges) {
    if (edge.cause != Cause::kLaunch && edge.cause != Cause::kSync) continue;
    const Interval call = step.trace().calls[edge.call].time;
    active.push_back({call.start, std::max(call.end, call.start + 1)});
  }
  const bool many = std::ssize(FindLaunches(step)) >= kManyLaunches;
  const Nanos least = many ? std::min(kLongStretch, graph.window.length() / kLongStretchOneIn) : 0;
  std::vector<Interval> quiet =
      IntervalSet(std::move(active)).HolesWithin({graph.host_start, graph.nodes[graph.host_end].time}).pieces();
  std::erase_if(quiet, [least](Interval stretch) { return stretch.length() < least; });
  return IntervalSet(std::move(quiet));
}

// Whether the edge is host time that lies mostly in a quiet stretch.
bool Stalls(const StepGraph& step, const IntervalSet& quiet, const Edge& edge) {
  const Interval time = step.graph.TimeOf(edge);
  return edge.OnHost() && edge.path && 2 * quiet.LengthWithin(time) > time.length();
}

bool LaunchesNothing(const RuleInput& c, PathId path) {
  const WorkTotals& work = c.analysis.costs()[path].all;
  return path != Paths::kRoot && work.kernels + work.copies + work.fills + work.graphs == 0;
}

// The span that each path's stall is reported under: the outermost span that launches nothing, such as a data loader.
// Inside a span that does launch, a child is reported separately only if it has a large share of the stall.
Column<PathNode, PathId> Owners(const RuleInput& c, Column<PathNode, Nanos> stalled) {
  const Table<PathNode>& nodes = c.paths().nodes();
  for (size_t row = nodes.size(); row-- > 1;) stalled[nodes[PathId(row)].parent] += stalled[PathId(row)];
  Column<PathNode, PathId> owners(nodes.size(), Paths::kRoot);
  for (size_t row = 1; row < nodes.size(); ++row) {
    const PathId id(row);
    const PathId parent = nodes[id].parent;
    const bool large =
        stalled[id] >= c.least() && (nodes[parent].depth <= 1 || kOwnStallOneIn * stalled[id] >= stalled[parent]);
    const bool own = owners[parent] == parent && !LaunchesNothing(c, parent) && (large || parent == Paths::kRoot);
    owners[id] = own && c.paths().Name(id) != kNoSpanName ? id : owners[parent];
  }
  return owners;
}

struct Stall {
  PathId path;
  Nanos time = 0;
};

Finding StallFinding(const RuleInput& c, const Stall& stall) {
  const std::string critical = FormatDuration(stall.time);
  const std::string name = NameOf(c.paths(), stall.path);
  Finding finding{.code = "host_stall",
                  .subject = c.paths().Text(stall.path),
                  .path = stall.path,
                  .query = {.kind = "idle", .select = SelectText(c.paths(), stall.path)},
                  .evidence = {{"critical_ns", stall.time}},
                  .assumes = "the stall is gone"};
  if (LaunchesNothing(c, stall.path)) {
    const Stats& host = c.analysis.costs()[stall.path].host;
    const bool hidden = c.model().ranks().size() == 1 && Ratio(host.total, stall.time) > kPartlyHidden;
    finding.message = fmt::format("The GPU waits for {} ({}{} on the critical path)", name,
                                  hidden ? FormatDuration(host.total) + ", of which " : "", critical);
    finding.advice =
        "Do this work ahead of time, on other threads or processes, while the GPU runs the previous update. For a data "
        "loader, add workers and prefetching, or move the transforms to the GPU";
    finding.evidence.insert(finding.evidence.end(), {{"span_ns", host.total}, {"count", host.count}});
  } else if (stall.path == Paths::kRoot && c.analysis.lead().list.mode == schema::Mode::kBetween) {
    finding.code = "between_updates";
    finding.subject.clear();
    finding.message = fmt::format("The GPU waits for code between the {} ranges ({} on the critical path)",
                                  Quote(c.analysis.lead().list.marker), critical);
    finding.advice = "Put ranges around what runs there, often data loading or logging, and overlap it with GPU work";
  } else {
    finding.message = fmt::format("The GPU waits for {}{} ({} on the critical path)",
                                  stall.path == Paths::kRoot ? "" : "host code in ", name, critical);
    finding.advice =
        "Add ranges inside it to see what runs between the launches. Then move that off this thread, or to after the "
        "next launches";
  }
  return finding;
}

Findings FindHostStalls(const RuleInput& c) {
  Column<PathNode, Nanos> stalled(c.paths().nodes().size(), 0);
  const StepGraph* current = nullptr;
  IntervalSet quiet;
  c.ForEachUnclaimedPiece([&](const StepGraph& step, const Edge& edge, Nanos length) {
    if (std::exchange(current, &step) != &step) quiet = QuietTimes(step);
    if (Stalls(step, quiet, edge)) stalled[edge.path] += length;
  });
  const auto owners = std::make_shared<Column<PathNode, PathId>>(Owners(c, stalled));
  const Column<PathNode, uint32_t> order = c.paths().AlphabeticalOrder();
  std::map<uint32_t, Stall> stalls;
  for (const PathId id : stalled.ids()) {
    if (const PathId owner = (*owners)[id]; stalled[id] > 0)
      stalls.try_emplace(order[owner], Stall{owner}).first->second.time += stalled[id];
  }

  Findings findings;
  for (const auto* entry : Largest(stalls, kMostStalls, c.least())) {
    const PathId path = entry->second.path;
    findings.push_back(StallFinding(c, entry->second));
    findings.back().fix =
        c.OnUnclaimed([owners, path, whole = LaunchesNothing(c, path)](const StepGraph& step, Lags& lags) {
          const IntervalSet times = whole ? IntervalSet() : QuietTimes(step);
          ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
            if (edge.path && (*owners)[edge.path] == path && (whole ? edge.OnHost() : Stalls(step, times, edge)))
              lag = 0;
          });
        });
  }
  return findings;
}

}  // namespace

Rule HostStallsRule() {
  return {.find = FindHostStalls,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches, Evidence::kDeviceWork},
          .claims = true};
}

}  // namespace tracegraph
