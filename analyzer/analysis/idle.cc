#include "analyzer/analysis/idle.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace tracegraph {
namespace {

// Walks the binding edges back from `node` across the idle interval `hole`, adding a piece for each. Returns the node
// where it stopped.
NodeId OwnHole(const Graph& graph, NodeId node, int64_t device, Interval hole, std::vector<IdlePiece>& pieces) {
  static constexpr Edge kNoOwner{.cause = Cause::kUnrecorded};
  while (hole.length() > 0) {
    const Edge* edge = graph.BindingEdge(node);
    const Nanos from = edge != nullptr ? std::max(graph.nodes[edge->from].time, hole.start) : hole.start;
    if (from < hole.end) pieces.push_back({device, {from, std::exchange(hole.end, from)}, edge ? edge : &kNoOwner});
    if (hole.length() > 0) node = edge->from;
  }
  return node;
}

}  // namespace

std::map<int64_t, IntervalSet> BusyTimes(const StepGraph& step) {
  std::map<int64_t, IntervalSet> busy;
  for (const auto& [device, ops] : step.scope->index().WorkDuring(step.graph.window)) {
    std::vector<Interval> times;
    times.reserve(ops.size());
    for (const OpId op : ops) times.push_back(step.trace().ops[op].time);
    busy.emplace(device, IntervalSet(std::move(times)));
  }
  return busy;
}

IntervalSet AnyBusyTime(const StepGraph& step) {
  std::map<int64_t, IntervalSet> devices = BusyTimes(step);
  if (devices.size() == 1) return std::move(devices.begin()->second);
  std::vector<Interval> busy;
  for (const auto& [device, times] : devices) busy.insert(busy.end(), times.pieces().begin(), times.pieces().end());
  return IntervalSet(std::move(busy));
}

bool HasTooManyDevices(const StepGraph& step) { return step.scope->index().WorkDuring({}).size() > kMostIdleDevices; }

std::vector<IdlePiece> OwnIdleTime(const StepGraph& step) {
  if (HasTooManyDevices(step)) return {};
  const Graph& graph = step.graph;
  const auto time_of = [&graph](NodeId node) { return graph.nodes[node].time; };
  std::map<int64_t, std::vector<NodeId>> starts;
  for (const Edge& edge : graph.edges) {
    if (edge.cause == Cause::kWork) starts[step.trace().ops[edge.op].queue.device].push_back(edge.from);
  }

  std::vector<IdlePiece> pieces;
  for (const auto& [device, busy] : BusyTimes(step)) {
    std::vector<NodeId>& own = starts[device];
    std::ranges::stable_sort(own, {}, time_of);
    const IntervalSet holes = busy.HolesWithin(graph.window);
    // Idle intervals that are separated only by other steps' work wait for the same node of this step, so each walk
    // resumes where the previous one stopped.
    NodeId awaited;
    NodeId reached;
    for (const Interval hole : std::views::reverse(holes.pieces())) {
      const auto next = std::ranges::lower_bound(own, hole.end, {}, time_of);
      const NodeId node = next != own.end() ? *next : graph.end();
      reached = OwnHole(graph, std::exchange(awaited, node) == node ? reached : node, device, hole, pieces);
    }
  }
  return pieces;
}

}  // namespace tracegraph
