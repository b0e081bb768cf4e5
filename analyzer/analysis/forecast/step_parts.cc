#include "analyzer/analysis/forecast/step_parts.h"

#include <algorithm>
#include <map>

#include "analyzer/analysis/stalls.h"

namespace tracegraph {
namespace {

Column<PathNode, bool> LoadingPaths(const Analysis& analysis) {
  const Table<PathNode>& nodes = analysis.paths().nodes();
  Column<PathNode, bool> loads(nodes.size(), false);
  for (size_t row = 1; row < nodes.size(); ++row) {
    const PathId id(row);
    // A range named "batch" may well hold the whole step.
    const WorkTotals& work = analysis.costs()[id].all;
    loads[id] = loads[nodes[id].parent] || analysis.phases()[id] == Phase::kDataLoader ||
                (work.kernels + work.graphs == 0 && LoadsData(analysis, id));
  }
  return loads;
}

void FindRuns(StepParts& parts) {
  const auto waits_before = [&parts](CallId call) {
    return std::ranges::lower_bound(parts.waits, call, {}, &HostWait::call);
  };
  std::map<Queue, size_t> open;
  for (const WorkPart& part : parts.work) {
    if (!part.is_kernel() || !part.op->call) {
      if (part.op->kind != OpKind::kFill) open.erase(part.op->queue);
      continue;
    }
    const auto [run, added] = open.try_emplace(part.op->queue, parts.runs.size());
    if (!added && waits_before(parts.runs[run->second].back()->op->call) != waits_before(part.op->call))
      run->second = parts.runs.size();
    if (run->second == parts.runs.size()) parts.runs.emplace_back();
    parts.runs[run->second].push_back(&part);
  }
}

void FindHostRoles(StepParts& parts) {
  const StepGraph& step = parts.step;
  const Column<PathNode, bool> loads = LoadingPaths(parts.analysis);
  const IntervalSet quiet = QuietTimes(step, /*any_length=*/false);
  std::vector<const DeviceOp*> launches;
  for (const WorkPart& part : parts.work) {
    if (part.op->call) launches.push_back(part.op);
  }
  const auto returns = [&step](const DeviceOp* op) { return step.trace().calls[op->call].time.end; };
  std::ranges::stable_sort(launches, {}, returns);
  parts.has_loader = std::ranges::any_of(step.graph.edges, [&loads](const Edge& edge) {
    return edge.cause == Cause::kHost && edge.path && loads[edge.path];
  });
  parts.host.resize(step.graph.edges.size());
  for (size_t i = 0; i < parts.host.size(); ++i) {
    const Edge& edge = step.graph.edges[i];
    if (!edge.OnHost() || edge.lag == 0) continue;
    const auto next = std::ranges::upper_bound(launches, step.graph.TimeOf(edge).start, {}, returns);
    HostPart& part = parts.host[i] = {HostRole::kOther};
    if (edge.path && loads[edge.path]) {
      part.role = HostRole::kLoading;
    } else if (Stalls(step, quiet, edge)) {
      const bool uploads = next != launches.end() && (*next)->direction == schema::CopyDirection::kHostToDevice;
      part.role = uploads && !parts.has_loader ? HostRole::kLoading : HostRole::kStalling;
    } else if (next != launches.end()) {
      part = {HostRole::kLaunching, (*next)->call};
    }
  }
}

}  // namespace

StepParts::StepParts(const Analysis& owner, const StepGraph& graph)
    : analysis(owner), step(graph), waits(FindHostWaits(graph)) {
  const ScopeWork& facts = analysis.WorkOf(*step.scope);
  for (size_t i = 0; i < step.graph.edges.size(); ++i) {
    const Edge& edge = step.graph.edges[i];
    if (edge.cause != Cause::kWork) continue;
    const DeviceOp& op = step.trace().ops[edge.op];
    const Phase phase = edge.path ? analysis.phases()[edge.path] : Phase::kUnknown;
    work.push_back({i, edge.lag, &op, step.trace().names[op.name], &facts.Of(edge.op), facts.OwnerOf(edge.op),
                    &facts.peaks.at(op.queue.device), edge.path, phase});
    trains |= phase == Phase::kBackward || work.back().work->kernel_class == schema::KernelClass::kOptimizer;
  }
  FindRuns(*this);
  FindHostRoles(*this);
}

void StepChange::ScaleWork(const WorkPart& part, Factor factor) {
  factors.emplace_back(part.edge, factor);
  changed.push_back(&part);
}

void StepChange::ScaleLaunches(const StepParts& parts, const absl::flat_hash_map<CallId, Factor>& by_launch) {
  for (size_t i = 0; i < parts.host.size() && !by_launch.empty(); ++i) {
    if (parts.host[i].role != HostRole::kLaunching) continue;
    if (const auto found = by_launch.find(parts.host[i].launch); found != by_launch.end())
      factors.emplace_back(i, found->second);
  }
}

void StepChange::Apply(const StepGraph& step, Case which, Lags& lags) const {
  if (which != Case::kWorst && !unblocked.empty()) Unblock(step, unblocked, lags);
  for (const auto& [edge, factor] : factors) Scale(lags[edge], factor[which]);
}

}  // namespace tracegraph
