// The GPU finishes each piece of work before the host has launched the next, many times over.

#include "analyzer/analysis/host_waits.h"
#include "analyzer/analysis/idle.h"
#include "analyzer/analysis/launch_stats.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

constexpr double kNearlyAll = 0.9;

// Removes all CPU time. For work that is not launched as a CUDA graph, also cuts launch and stream latencies to the
// typical value, except for time when the GPU was busy.
void RemoveLaunchCost(const StepGraph& step, Lags& lags) {
  const Trace& trace = step.trace();
  const std::map<int64_t, IntervalSet> busy = BusyTimes(step);
  ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
    if (edge.OnHost()) lag = 0;
    const Nanos typical = step.graph.Typical(edge.cause);
    if ((edge.cause != Cause::kLaunch && edge.cause != Cause::kStream) || lag <= typical || lag >= kLongestLatency)
      return;
    const DeviceOp& op = trace.ops[edge.op];
    if (!op.call || trace.calls[op.call].role == schema::ApiRole::kGraphLaunch) return;
    lag = std::clamp(busy.at(op.queue.device).LengthWithin(step.graph.TimeOf(edge)), typical, lag);
  });
}

// Counts the syncs between the first and the last launch, which a CUDA graph cannot capture.
int64_t WaitsAmongLaunches(const StepGraph& step, const std::vector<Launch>& launches) {
  if (launches.empty()) return 0;
  return std::ranges::count_if(FindHostWaits(step), [&launches](const HostWait& wait) {
    return launches.front().call < wait.call && wait.call < launches.back().call;
  });
}

// The deepest span that holds nearly all the starved launches.
PathId PlaceOf(const Paths& paths, Column<PathNode, int64_t> starved) {
  for (size_t row = starved.size(); row-- > 1;) starved[paths.nodes()[PathId(row)].parent] += starved[PathId(row)];
  PathId deepest = Paths::kRoot;
  for (const PathId id : starved.ids())
    deepest = Ratio(starved[id], starved[Paths::kRoot]) >= kNearlyAll ? id : deepest;
  return deepest;
}

std::string AdviceFor(SequenceRepeats repeats, int64_t waits) {
  if (repeats.compared == 0) {
    return "Launch fewer and larger kernels. A CUDA graph would serve if every step launches the same; record "
           "several (--steps 3) to see";
  }
  if (2 * repeats.same < repeats.compared) {
    return "The launches differ from step to step, so one CUDA graph would not serve. Fuse operators "
           "(torch.compile), enlarge the batch, or pad to fixed shapes";
  }
  return fmt::format(
      "The launch sequence repeats, so a CUDA graph would serve (torch.compile's reduce-overhead mode, or stream "
      "capture){}",
      waits > 0 ? fmt::format(", in pieces between the {} among the launches", Counted(waits, "host wait")) : "");
}

Findings FindLaunchBound(const RuleInput& c) {
  Column<PathNode, int64_t> by_path(c.paths().nodes().size(), 0);
  int64_t count = 0;
  int64_t starved = 0;
  int64_t waits = 0;
  Nanos device = 0;
  std::vector<Nanos> works;
  for (const StepGraph& step : c.model().slowest()) {
    const std::vector<Launch> launches = FindLaunches(step);
    const IntervalSet busy = AnyBusyTime(step);
    for (Launch launch : launches) {
      // While another stream keeps the GPU busy, it is not waiting.
      launch.starved = launch.starved && busy.LengthWithin({launch.work_start - 1, launch.work_start}) == 0;
      ++count;
      device += launch.starved ? launch.device_ns : 0;
      starved += launch.starved ? 1 : 0;
      if (launch.starved) works.push_back(launch.device_ns);
      by_path[launch.path] += launch.starved ? 1 : 0;
    }
    waits += WaitsAmongLaunches(step, launches);
  }
  if (starved < kManyLaunches * std::ssize(c.model().slowest())) return {};

  const Nanos typical = LowerMedian(std::move(works));
  const StepGraph& first = c.model().slowest().front();
  const SequenceRepeats repeats = CompareLaunchSequences(first.scope->index(), *first.step);
  return {{.code = "launch_bound",
           .path = PlaceOf(c.paths(), std::move(by_path)),
           .message = fmt::format("Launch-bound: the GPU has to wait for {} of {}, whose work then typically takes {}",
                                  FormatCount(starved), Counted(count, "launch", "launches"), FormatDuration(typical)),
           .advice = AdviceFor(repeats, waits),
           .query = {.kind = "launches", .sort = "starved"},
           .evidence = {{"launches", count},
                        {"starved", starved},
                        {"avg_starved_work_ns", device / starved},
                        {"median_starved_work_ns", typical},
                        {"sequence_repeats",
                         repeats.compared > 0 ? Figure(2 * repeats.same >= repeats.compared) : Figure()},
                        {"updates_compared", repeats.compared},
                        {"host_waits", waits}},
           .assumes = "all host time is gone, except stalls that have a finding of their own, and every launch has the "
                      "typical latency",
           .fix = c.OnUnclaimed(RemoveLaunchCost)}};
}

}  // namespace

Rule LaunchBoundRule() {
  return {.find = FindLaunchBound,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches, Evidence::kDeviceWork, Evidence::kWaits},
          .claims = true};
}

}  // namespace tracegraph
