// A large part of the step for which the trace shows no cause. It has no gain, and is ranked by its size.
#include <algorithm>
#include <optional>
#include <utility>

#include "analyzer/analysis/idle.h"
#include "analyzer/base/format.h"
#include "analyzer/findings/rule.h"
#include "analyzer/findings/rules.h"

namespace tracegraph {
namespace {

// Nsight's totals leave out CUDA graphs. That shows as syncs that take far longer than all the work that is listed.
Findings FromSyncTotals(const RuleInput& c) {
  const NamedTotals& totals = c.analysis.by_name();
  Nanos in_syncs = 0;
  Nanos listed = 0;
  for (const auto& [name, call] : totals.calls) {
    if (schema::WaitsForDevice(schema::RoleOfApi(name))) in_syncs = std::max(in_syncs, call.time.total);
  }
  for (const auto& [name, kernel] : totals.kernels) listed = SaturatingSum(listed, kernel.time.total);
  for (const auto& [name, copy] : totals.copies) listed = SaturatingSum(listed, copy.time.total);
  if (totals.kernels.empty() || in_syncs / kLargeOneIn <= listed) return {};
  return {{.code = "unexplained_time",
           .message = fmt::format("The host waits {} for the GPU, and the reports list only {} of GPU work",
                                  FormatDuration(in_syncs), FormatDuration(listed)),
           .advice = "Most of the work is missing, as that of CUDA graphs is. Use the SQLite export, or record with "
                     "--cuda-graph-trace=node",
           .query = {.kind = "api"},
           .evidence = {{"sync_ns", in_syncs}, {"device_ns", listed}},
           .owned_ns = in_syncs}};
}

// The span whose own time covers most of the time in which no GPU is busy, if that is over half of it.
PathId SpanDuringIdleTime(const Scope& scope, const Paths& paths) {
  const Trace& trace = scope.trace();
  const Interval hull = scope.windows().pieces().front().Hull(scope.windows().pieces().back());
  std::vector<Interval> work;
  for (const auto& [device, ops] : scope.index().WorkDuring(hull)) {
    for (const OpId id : ops) work.push_back(trace.ops[id].time);
  }
  const IntervalSet idle = IntervalSet(std::move(work)).HolesWithin(hull).Intersect(scope.windows());
  Column<PathNode, Nanos> own(paths.nodes().size(), 0);
  for (const SpanId id : scope.spans()) {
    const Span& span = trace.spans[id];
    const Nanos time = idle.LengthWithin(span.time);
    own[scope.PathIn(id)] += time;
    own[scope.PathIn(span.parent)] -= time;
  }
  for (const Step& step : scope.steps()) own[scope.PathIn(step.marker)] = 0;
  const auto most = std::ranges::max_element(own);
  return 2 * *most > idle.length() ? PathId(static_cast<size_t>(most - own.begin())) : PathId();
}

// Without a replay, the idle time of the slowest rank's busiest GPU has no owner.
Findings FromBreakdown(const RuleInput& c) {
  const RankProfile& rank = **std::ranges::max_element(c.analysis.profiles(), {}, [](const RankProfile* each) {
    return std::pair(each->WallTime(),
                     each->devices.empty() ? 0 : std::ranges::min(each->devices, {}, &DeviceBreakdown::idle).idle);
  });
  if (rank.devices.empty()) return {};
  const Nanos idle = std::ranges::min(rank.devices, {}, &DeviceBreakdown::idle).idle;
  if (idle <= c.large()) return {};
  for (const Scope& scope : c.analysis.selection().scopes) {
    const PathId path = scope.trace().rank == rank.rank && scope.trace().calls.empty()
                            ? SpanDuringIdleTime(scope, c.paths())
                            : PathId();
    if (!path || path == Paths::kRoot) continue;
    return {{.code = "host_stall",
             .subject = c.paths().Text(path),
             .path = path,
             .message = fmt::format("The GPU is idle for {}, mostly while the host is {}", ShareOfStep(c, idle),
                                    Where(c.paths(), path)),
             .advice =
                 "Move that work to the GPU, or overlap it with the GPU's. Without launches, the trace cannot prove "
                 "that the GPU waits for it",
             .query = {.kind = "spans", .sort = "self"},
             .evidence = {{"idle_ns", idle}},
             .owned_ns = idle}};
  }
  const bool digests = c.analysis.selection().scopes.size() < c.analysis.selection().ranks.size();
  return {{.code = "unexplained_time",
           .message = fmt::format("The GPU is idle for {}, and {} why", ShareOfStep(c, idle),
                                  digests ? "a digest cannot tell" : "the trace does not show"),
           .advice = digests ? "Read one rank in full with --rank N"
                             : "Record the launches and all the kernels together: the gaps say what is missing",
           .query = {.kind = "coverage"},
           .evidence = {{"idle_ns", idle}},
           .owned_ns = idle}};
}

Findings FindUnexplainedTime(const RuleInput& c) {
  if (!c.analysis.lead().has_timeline) return FromSyncTotals(c);
  if (c.analysis.model() == nullptr) return FromBreakdown(c);
  Nanos total = 0;
  Nanos in_syncs = 0;
  Nanos while_busy = 0;
  PathTally paths;
  for (const StepGraph& step : c.model().slowest()) {
    std::optional<IntervalSet> busy;
    for (const auto& [edge, length] : step.measured.critical_path) {
      if (!IsUnexplained(step, *edge, length)) continue;
      total += length;
      in_syncs += edge->cause == Cause::kSync || edge->cause == Cause::kCall ? length : 0;
      paths.Add(edge->path, length);
      if (!busy) busy = AnyBusyTime(step);
      if (edge->to) while_busy += std::min(length, busy->LengthWithin(step.graph.TimeOf(*edge)));
    }
  }
  if (total <= c.large()) return {};
  const PathId path = paths.Heaviest(c.paths());
  const bool busy = 2 * while_busy > total;
  const char* what = busy ? "work is queued behind other work on the GPU, and the trace does not show which"
                          : "the GPU is idle with work queued, for an unknown reason";
  if (2 * in_syncs > total) what = "the host is in a sync, waiting for nothing that the trace shows";
  if (!path) what = "nothing in the trace shows what is being waited for";
  return {{.code = "unexplained_time",
           .path = path,
           .message = fmt::format("For {}, {}{}", ShareOfStep(c, total), what,
                                  path ? ", mostly " + Where(c.paths(), path) : ""),
           .advice = busy ? "Kernels on other streams may leave no room for it, or it waits for an event. tracegraph "
                            "run and Nsight Systems record those waits"
                          : "Kernels may be missing from the trace, as those of CUDA graphs often are, or another "
                            "process may share the "
                            "GPU. Record again before acting on the smaller findings",
           .query = {.kind = busy ? "critical-path" : "idle"},
           .evidence = {{"critical_ns", total}, {"idle_ns", total - while_busy}},
           .owned_ns = total}};
}

}  // namespace

Rule UnexplainedTimeRule() {
  return {.find = FindUnexplainedTime, .category = Category::kSpeed, .basis = Basis::kProfile};
}

}  // namespace tracegraph
