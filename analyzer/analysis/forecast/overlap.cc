// Fixes that keep the GPU fed: they take work off the host, or let things run side by side.
#include <algorithm>
#include <set>

#include "analyzer/analysis/forecast/models.h"
#include "analyzer/analysis/idle.h"
#include "analyzer/base/format.h"

namespace tracegraph {
namespace {

Column<PathNode, bool> MayStayEager(const Analysis& analysis) {
  const Table<PathNode>& nodes = analysis.paths().nodes();
  Column<PathNode, bool> eager(nodes.size(), false);
  for (size_t row = 1; row < nodes.size(); ++row) {
    const PathId id(row);
    eager[id] = eager[nodes[id].parent] || analysis.phases()[id] == Phase::kOptimizer ||
                Holds(Lowered(analysis.paths().Name(id)), "loss") || Holds(analysis.paths().Name(id), "AccumulateGrad");
  }
  return eager;
}

// The share of the GPU's SMs that a kernel has blocks for, or 1 if that is not known.
double FillOf(const WorkPart& part) {
  const std::array<int32_t, 3>& grid = part.op->grid;
  const double blocks = static_cast<double>(grid[0]) * grid[1] * grid[2];
  return blocks > 0 && part.peaks->multiprocessors > 0
             ? std::min(blocks / static_cast<double>(part.peaks->multiprocessors), 1.0)
             : 1;
}

template <typename Together>
StepChange OverlapKernels(const StepParts& parts, size_t fewest, const Together& together) {
  StepChange change;
  for (const std::vector<const WorkPart*>& run : parts.runs) {
    for (size_t first = 0, end = 0; first < run.size(); first = std::max(end, first + 1)) {
      end = first;
      while (end < run.size() && FillOf(*run[end]) < 1 && !run[end]->op->communication &&
             together(*run[first], *run[end]))
        ++end;
      if (end - first < fewest) continue;
      ++change.groups;
      for (size_t i = first; i < end; ++i) {
        change.ScaleWork(*run[i], Factor::Of([&](Case which) {
          return std::max(FillOf(*run[i]),
                          1 / std::min(factor::kKernelsAtOnce[which], static_cast<double>(end - first)));
        }));
      }
    }
  }
  return change;
}

}  // namespace

StepChange UseGraphs(const StepParts& parts) {
  const StepGraph& step = parts.step;
  const Column<PathNode, bool> eager = MayStayEager(parts.analysis);
  double launching = 1;
  for (size_t i = 0; i < parts.host.size(); ++i)
    launching += parts.host[i].role == HostRole::kLaunching ? static_cast<double>(step.graph.lags[i]) : 0;
  const Factor replay_ns = parts.trains ? factor::kReplayNsInTraining : factor::kReplayNs;
  const Factor graphed = Factor::Of(
      [&](Case which) { return std::min(factor::kHostOfGraphedLaunch[which] + (replay_ns[which] / launching), 1.0); });
  absl::flat_hash_map<CallId, Factor> launches;
  for (const WorkPart& part : parts.work) {
    if (!part.op->call || step.trace().calls[part.op->call].role == schema::ApiRole::kGraphLaunch) continue;
    const bool may_stay = part.work->kernel_class == schema::KernelClass::kOptimizer || (part.path && eager[part.path]);
    launches[part.op->call] = may_stay ? factor::kHostThatMayStayEager : graphed;
  }
  StepChange change;
  if (launches.size() < 2) return change;
  change.ScaleLaunches(parts, launches);
  const std::map<int64_t, IntervalSet> busy = BusyTimes(step);
  for (size_t i = 0; i < parts.host.size(); ++i) {
    const Edge& edge = step.graph.edges[i];
    if (parts.host[i].role == HostRole::kOther) change.factors.emplace_back(i, factor::kHostThatMayStayEager);
    const Nanos typical = step.graph.Typical(edge.cause);
    if ((edge.cause != Cause::kLaunch && edge.cause != Cause::kStream) || edge.lag == 0 || edge.lag >= kLongestLatency)
      continue;
    // A graph's kernels follow each other closely, unless the GPU is busy.
    const DeviceOp& op = step.trace().ops[edge.op];
    if (!launches.contains(op.call)) continue;
    const auto occupied =
        static_cast<double>(edge.lag > typical ? busy.at(op.queue.device).LengthWithin(step.graph.TimeOf(edge)) : 0);
    change.factors.emplace_back(i, Factor::Of([&](Case which) {
                                  const double gap =
                                      std::max(occupied, factor::kGapInGraph[which] * static_cast<double>(typical));
                                  return which == Case::kWorst ? 1 : std::min(gap / static_cast<double>(edge.lag), 1.0);
                                }));
  }
  return change;
}

StepChange Prefetch(const StepParts& parts) {
  const Graph& graph = parts.step.graph;
  double loading = 0;
  for (size_t i = 0; i < parts.host.size(); ++i)
    loading += parts.host[i].role == HostRole::kLoading ? static_cast<double>(graph.lags[i]) : 0;
  StepChange change;
  if (loading == 0) return change;
  const double rest = std::max(static_cast<double>(graph.window.length()) - loading, 0.0);
  const Factor left = Factor::Of([&](Case which) {
    return std::min(factor::kLoadingLeft[which], factor::kLoadingOfStep[which] * rest / loading);
  });
  // Workers that have little to do take little away.
  const double load = std::min(loading / std::max(rest, 1.0) * 2, 1.0);
  const Factor slowed = Factor::Of([load](Case which) { return 1 + ((factor::kHostBesideWorkers[which] - 1) * load); });
  for (size_t i = 0; i < parts.host.size(); ++i) {
    const HostRole role = parts.host[i].role;
    if (role != HostRole::kNone) change.factors.emplace_back(i, role == HostRole::kLoading ? left : slowed);
  }
  return change;
}

StepChange PinCopies(const StepParts& parts) {
  StepChange change;
  for (const HostWait& wait : parts.waits) {
    if (wait.for_pageable_copy) change.unblocked.push_back(wait.call);
  }
  for (const WorkPart& part : parts.work) {
    if (IsPageableTransfer(*part.op)) change.ScaleWork(part, factor::kPinnedCopy);
  }
  return change;
}

StepChange DropSyncs(const StepParts& parts) {
  StepChange change;
  for (const HostWait& wait : parts.waits) {
    if (!wait.for_pageable_copy) change.unblocked.push_back(wait.call);
  }
  return change;
}

StepChange UseStreams(const StepParts& parts) {
  StepChange change =
      OverlapKernels(parts, 2, [](const WorkPart& /*first*/, const WorkPart& /*other*/) { return true; });
  std::set<Queue> computes;
  for (const auto& run : parts.runs) computes.insert(run.front()->op->queue);
  for (const WorkPart& part : parts.work) {
    const bool shares_stream = part.op->direction == schema::CopyDirection::kHostToDevice &&
                               !IsPageableTransfer(*part.op) && computes.contains(part.op->queue);
    if (shares_stream) change.ScaleWork(part, factor::kUploadOnItsOwnStream);
  }
  return change;
}

// A framework's kernels mostly feed each other, and a shorter kernel is bound by its launch.
StepChange OverlapRepeatedKernels(const StepParts& parts) {
  constexpr size_t kFewestInARow = 4;
  constexpr Nanos kShortest = 20'000;
  constexpr double kMostlyEmpty = 0.5;
  return OverlapKernels(parts, kFewestInARow, [](const WorkPart& first, const WorkPart& other) {
    return other.name == first.name && other.time >= kShortest && FillOf(other) <= kMostlyEmpty;
  });
}

}  // namespace tracegraph
