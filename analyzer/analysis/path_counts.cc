#include "analyzer/analysis/path_counts.h"

namespace tracegraph {

Column<PathNode, PathCounts> CountsByPath(const Selection& selection, std::span<const MemoryUse> memory) {
  using enum schema::ApiRole;
  Column<PathNode, PathCounts> counts(selection.paths.nodes().size());
  const auto add = [&counts](PathId path, int64_t PathCounts::* field, int64_t amount) {
    int64_t& total = counts[path ? path : Paths::kRoot].*field;
    total = SaturatingSum(total, amount);
  };
  for (const Scope& scope : selection.scopes) {
    const Trace& trace = scope.trace();
    for (const SpanId id : scope.spans()) {
      if (trace.names[trace.spans[id].name] != kOwnSpanName) add(scope.PlaceOf(id).path, &PathCounts::spans, 1);
    }
    for (const auto& [path, stats] : scope.reported_spans()) add(path, &PathCounts::spans, stats.count);
    for (const CallId id : scope.calls()) {
      const Call& call = trace.calls[id];
      if (call.correlation != kUnknown && trace.CallWith(call.correlation) != id) continue;
      if (schema::AlwaysRunsWork(call.role)) add(scope.PlaceOf(id).path, &PathCounts::launches, 1);
      if (schema::WaitsForDevice(call.role) || call.role == kBlockingCopy)
        add(scope.PlaceOf(id).path, &PathCounts::syncs, 1);
    }
    for (const OpId id : scope.ops()) {
      if (const DeviceOp& op = trace.ops[id]; op.kind == OpKind::kCopy && op.bytes > 0)
        add(scope.PlaceOf(id).path, &PathCounts::copied_bytes, op.bytes);
    }
  }
  for (const MemoryUse& use : memory) {
    for (const Allocation& each : use.allocations) {
      if (each.path && each.event().measure == use.measure)
        add(each.path, &PathCounts::allocated_bytes, each.event().bytes);
    }
  }
  return counts;
}

}  // namespace tracegraph
