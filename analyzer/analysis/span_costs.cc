#include "analyzer/analysis/span_costs.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace tracegraph {
namespace {

void Widen(std::optional<Interval>& interval, const std::optional<Interval>& other) {
  if (other) interval = interval ? interval->Hull(*other) : other;
}

// Removes from a span's self time the time that it waited for a helper thread's spans, as `backward` waits for the
// autograd thread.
void SubtractGraftedTime(const Scope& scope, const Table<PathNode>& nodes, Column<PathNode, PathCost>& costs) {
  const Trace& trace = scope.trace();
  // Helper threads' spans, by the path that they are placed under.
  absl::flat_hash_map<PathId, std::vector<Interval>> times;
  for (const SpanId id : scope.spans()) {
    const Place place = scope.PlaceOf(id);
    const SpanId parent = trace.spans[id].parent;
    if (place.inferred && !(parent && scope.PlaceOf(parent).inferred))
      times[nodes[place.path].parent].push_back(trace.spans[id].time);
  }
  if (times.empty()) return;
  absl::flat_hash_map<PathId, IntervalSet> grafted;
  for (auto& [path, intervals] : times) grafted.emplace(path, IntervalSet(std::move(intervals)));

  absl::flat_hash_map<SpanId, std::vector<Interval>> children;
  for (const SpanId id : scope.spans()) {
    const SpanId parent = trace.spans[id].parent;
    if (parent && grafted.contains(scope.PlaceOf(parent).path)) children[parent].push_back(trace.spans[id].time);
  }
  for (const SpanId id : scope.spans()) {
    const Place place = scope.PlaceOf(id);
    const auto under = grafted.find(place.path);
    if (place.inferred || under == grafted.end()) continue;
    const IntervalSet own = IntervalSet(std::move(children[id])).HolesWithin(trace.spans[id].time);
    Nanos covered = 0;
    for (const Interval piece : own.pieces()) covered += under->second.LengthWithin(piece);
    costs[place.path].self_ns -= std::min(covered, trace.spans[id].self_ns);
  }
}

}  // namespace

void WorkTotals::Add(const DeviceOp& op) {
  if (!op.timed) return;
  const auto count = [&op](int64_t& number, Nanos& time) {
    ++number;
    time += op.time.length();
  };
  switch (op.kind) {
    case OpKind::kKernel:
      count(kernels, kernel_ns);
      break;
    case OpKind::kCopy:
      count(copies, copy_ns);
      break;
    case OpKind::kFill:
      count(fills, fill_ns);
      break;
    case OpKind::kGraph:
      count(graphs, graph_ns);
      break;
  }
}

void WorkTotals::Add(const WorkTotals& other) {
  for (const auto field : {&WorkTotals::kernels, &WorkTotals::kernel_ns, &WorkTotals::copies, &WorkTotals::copy_ns,
                           &WorkTotals::fills, &WorkTotals::fill_ns, &WorkTotals::graphs, &WorkTotals::graph_ns}) {
    this->*field += other.*field;
  }
}

Column<PathNode, PathCost> CostsByPath(const Selection& selection) {
  const Table<PathNode>& nodes = selection.paths.nodes();
  Column<PathNode, PathCost> costs(nodes.size());
  for (const Scope& scope : selection.scopes) {
    const Trace& trace = scope.trace();
    for (const SpanId id : scope.spans()) {
      const Span& span = trace.spans[id];
      const Place place = scope.PlaceOf(id);
      PathCost& cost = costs[place.path];
      cost.host.Add(span.time.length());
      cost.self_ns += span.self_ns;
      cost.first_start = std::min(cost.first_start.value_or(span.time.start), span.time.start);
      cost.inferred |= place.inferred;
    }
    SubtractGraftedTime(scope, nodes, costs);
    for (const auto& [path, stats] : scope.reported_spans()) costs[path].host.Add(stats);
    for (const OpId id : scope.ops()) {
      const Place place = scope.PlaceOf(id);
      costs[place.path].own.Add(trace.ops[id]);
      if (place.inferred) costs[place.path].grafted.Add(trace.ops[id]);
    }
  }
  for (size_t row = nodes.size(); row-- > 0;) {
    PathCost& cost = costs[PathId(row)];
    cost.all.Add(cost.own);
    if (const PathId parent = nodes[PathId(row)].parent) {
      costs[parent].all.Add(cost.all);
      costs[parent].grafted.Add(cost.grafted);
    }
  }
  return costs;
}

Column<Span, Projection> ProjectSpans(const Scope& scope) {
  const Trace& trace = scope.trace();
  Column<Span, Projection> projections(trace.spans.size());
  CallId previous;  // The work of one call lies in adjacent rows.
  for (const OpId id : scope.ops()) {
    const DeviceOp& op = trace.ops[id];
    if (!op.timed || !op.call || !trace.calls[op.call].span) continue;
    Projection& projection = projections[trace.calls[op.call].span];
    projection.work.Add(op);
    if (std::exchange(previous, op.call) != op.call) ++projection.launches;
    Widen(projection.device, op.time);
  }
  for (size_t row = trace.spans.size(); row-- > 0;) {
    const Projection& child = projections[SpanId(row)];
    const SpanId parent = trace.spans[SpanId(row)].parent;
    if (!parent || child.launches == 0) continue;
    projections[parent].work.Add(child.work);
    projections[parent].launches += child.launches;
    Widen(projections[parent].device, child.device);
  }
  return projections;
}

}  // namespace tracegraph
