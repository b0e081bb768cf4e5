#include "analyzer/analysis/replay.h"

#include <algorithm>

namespace tracegraph {

namespace {

constexpr Nanos kLatestInReplay = 16 * kLargestTime;

struct Schedule {
  Column<Node, Nanos> times;
  Column<Node, const Edge*> waited_for;
};

[[gnu::flatten]] Schedule Propagate(const Graph& graph, const Lags& lags, Nanos fixed_by, bool with_path) {
  Schedule schedule;
  schedule.times.reserve(graph.nodes.size());
  schedule.waited_for.reserve(with_path ? graph.nodes.size() : 0);
  const auto add_nodes_up_to = [&](size_t end) {
    while (schedule.times.size() < end) {
      const auto [time, edge] = ReadyTime(graph, lags, schedule.times, NodeId(schedule.times.size()), fixed_by);
      schedule.times.push_back(time);
      if (with_path) schedule.waited_for.push_back(edge);
    }
  };
  for (const HostChain& chain : graph.chains) {
    add_nodes_up_to(chain.first);
    Nanos time = schedule.times.back();
    const size_t first = graph.nodes[NodeId(chain.first)].first_edge;
    for (size_t edge = first; edge < first + chain.count; ++edge) {
      time = std::min(time + lags[edge], kLatestInReplay);
      schedule.times.push_back(time);
      if (with_path) schedule.waited_for.push_back(&graph.edges[edge]);
    }
  }
  add_nodes_up_to(graph.nodes.size());
  return schedule;
}

}  // namespace

std::pair<Nanos, const Edge*> ReadyTime(const Graph& graph, const Lags& lags, const Column<Node, Nanos>& times,
                                        NodeId node, Nanos fixed_by) {
  Nanos time = std::min(graph.nodes[node].time, fixed_by);
  const Edge* last = nullptr;
  for (const Edge& edge : graph.EdgesInto(node)) {
    const Nanos lag = lags[static_cast<size_t>(&edge - graph.edges.data())];
    if (lag == kRemovedEdge) continue;
    const Nanos ready = std::min(times[edge.from] + lag, kLatestInReplay);
    if (last != nullptr && (ready < time || (ready == time && !edge.binding))) continue;
    time = ready;
    last = &edge;
  }
  return {time, last};
}

Lags MeasuredLags(const Graph& graph) { return {graph.lags}; }

Replay ReplayGraph(const Graph& graph, const Lags& lags, bool with_path) {
  const Schedule behind_backlog = Propagate(graph, lags, graph.window.end, with_path);
  const Schedule alone = graph.has_backlog ? Propagate(graph, lags, graph.host_start, with_path) : Schedule();
  const Schedule& without_backlog = alone.times.empty() ? behind_backlog : alone;
  const Nanos window = std::max<Nanos>(behind_backlog.times[graph.end()] - graph.window.start, 0);
  const Nanos host = std::min(without_backlog.times[graph.host_end] - graph.host_start, graph.window.length());

  Replay replay{.wall_ns = std::max(window, host)};
  if (!with_path) return replay;
  const auto& [times, waited_for] = host > window ? without_backlog : behind_backlog;
  replay.critical_path.reserve(graph.nodes.size());
  NodeId at = host > window ? graph.host_end : graph.end();
  const Nanos from = times[at] - replay.wall_ns;
  for (; waited_for[at] != nullptr && times[at] > from; at = waited_for[at]->from) {
    const Nanos length = times[at] - std::max(times[waited_for[at]->from], from);
    if (length > 0) replay.critical_path.push_back({waited_for[at], length});
  }
  // Only a trace whose clocks disagree leaves a rest.
  static constexpr Edge kRest{.cause = Cause::kUnrecorded};
  if (times[at] > from) replay.critical_path.push_back({&kRest, times[at] - from});
  return replay;
}

Column<Node, Nanos> SlackOf(const Graph& graph) {
  Column<Node, Nanos> latest(graph.nodes.size(), graph.window.end);
  for (size_t row = graph.nodes.size(); row-- > 0;) {
    for (const Edge& edge : graph.EdgesInto(NodeId(row)))
      latest[edge.from] = std::min(latest[edge.from], latest[NodeId(row)] - edge.lag);
  }
  for (const NodeId id : graph.nodes.ids()) latest[id] -= graph.nodes[id].time;
  return latest;
}

}  // namespace tracegraph
