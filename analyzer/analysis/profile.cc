#include "analyzer/analysis/profile.h"

#include <algorithm>

#include "analyzer/analysis/breakdown.h"
#include "analyzer/analysis/rank_gaps.h"
#include "analyzer/analysis/step_times.h"
#include "analyzer/analysis/work_groups.h"

namespace tracegraph {

RankProfile ProfileOf(const Scope& scope, const MemoryPeaks& memory) {
  const Trace& trace = scope.trace();
  RankProfile profile{.rank = trace.rank,
                      .provenance = trace.provenance,
                      .has_timeline = trace.has_timeline,
                      .has_host_times = trace.host_extent.has_value(),
                      .device_tracing = trace.device_tracing,
                      .used_gpu = !trace.ops.empty() || !trace.calls.empty() || !trace.unplaced_busy.empty() ||
                                  !trace.has_timeline || !trace.reported.kernels.empty(),
                      .attributed = trace.device_tracing && (trace.ops.empty() || !trace.calls.empty()),
                      .extent = trace.extent,
                      .list = scope.list(),
                      .first = scope.steps().front().number,
                      .count = std::ssize(scope.steps()),
                      .probed_step = ProbedNumber(trace),
                      .spans = std::ssize(scope.spans()),
                      .by_name = SumByName(scope, [](Place /*place*/) { return true; }),
                      .devices = BreakDown(scope),
                      .unplaced_busy = trace.unplaced_busy,
                      .memory = memory,
                      .gaps = GapsOf(scope).all(),
                      .faults = trace.faults};
  for (const auto& [id, device] : trace.devices) {
    if (!device.name.empty() && std::ranges::count(profile.gpus, device.name) == 0) profile.gpus.push_back(device.name);
  }
  profile.by_name.Add(scope.reported());
  for (const auto& [path, time] : scope.reported_spans()) profile.spans = SaturatingSum(profile.spans, time.count);
  for (const auto& [name, calls] : profile.by_name.calls)
    profile.calls = SaturatingSum(profile.calls, calls.time.count);
  for (const auto& [name, copies] : profile.by_name.copies)
    (copies.sort.kind == OpKind::kFill ? profile.fills : profile.copies).Add(copies.time);
  for (const OpId id : scope.ops()) {
    if (const DeviceOp& op = trace.ops[id]; op.kind == OpKind::kGraph && op.timed) profile.graphs.Add(op.time.length());
  }
  return profile;
}

}  // namespace tracegraph
