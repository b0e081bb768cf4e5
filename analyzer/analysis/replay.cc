#include "analyzer/analysis/replay.h"

#include <algorithm>
#include <cmath>

namespace tracegraph {

namespace {

struct Schedule {
  Column<Node, Nanos> times;
  Column<Node, const Edge*> waited_for;
};

// Nodes without edges are the update's start and the ends of earlier work. None is taken to be later than `fixed_by`.
Schedule Propagate(const Graph& graph, const Lags& lags, Nanos fixed_by) {
  Schedule schedule{Column<Node, Nanos>(graph.nodes.size()), Column<Node, const Edge*>(graph.nodes.size(), nullptr)};
  auto& [times, waited_for] = schedule;
  for (const NodeId id : graph.nodes.ids()) {
    times[id] = std::min(graph.nodes[id].time, fixed_by);
    for (const Edge& edge : graph.EdgesInto(id)) {
      const Nanos lag = lags[static_cast<size_t>(&edge - graph.edges.data())];
      if (lag == kRemoved) continue;
      const Nanos ready = std::min(times[edge.from] + lag, 16 * kLargestTime);
      if (waited_for[id] != nullptr && (ready < times[id] || (ready == times[id] && !edge.binding))) continue;
      times[id] = ready;
      waited_for[id] = &edge;
    }
  }
  return schedule;
}

bool HasBacklog(const Graph& graph) {
  return std::ranges::any_of(graph.nodes,
                             [&graph](const Node& node) { return node.edges == 0 && node.time > graph.host_start; });
}

}  // namespace

Lags MeasuredLags(const Graph& graph) {
  Lags lags(graph.edges.size());
  std::ranges::transform(graph.edges, lags.begin(), &Edge::lag);
  return lags;
}

void Scale(Nanos& lag, double factor) {
  if (lag > 0) lag = std::llround(std::min(static_cast<double>(lag) * factor, static_cast<double>(kLargestTime)));
}

Replay ReplayGraph(const Graph& graph, const Lags& lags) {
  const Schedule behind_backlog = Propagate(graph, lags, graph.window.end);
  const Schedule alone = HasBacklog(graph) ? Propagate(graph, lags, graph.host_start) : Schedule();
  const Schedule& without_backlog = alone.times.empty() ? behind_backlog : alone;
  const Nanos window = std::max<Nanos>(behind_backlog.times[graph.end()] - graph.window.start, 0);
  const Nanos host = std::min(without_backlog.times[graph.host_end] - graph.host_start, graph.window.length());

  Replay replay{.wall_ns = std::max(window, host)};
  const auto& [times, waited_for] = host > window ? without_backlog : behind_backlog;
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
