#include "analyzer/analysis/graph_writer.h"

#include <algorithm>
#include <vector>

#include "analyzer/analysis/edge_lags.h"

namespace tracegraph {

GraphWriter::GraphWriter(const Step& step) {
  graph_.window = step.window.value_or(step.host);
  graph_.host_start = step.host.start;
  start_ = AddNode(step.host.start, {});
}

NodeId GraphWriter::AddNode(Nanos time, std::span<const Edge> edges) {
  const auto first = static_cast<uint32_t>(graph_.edges.size());
  for (const Edge& edge : edges) {
    if (edge.from && TimeOf(edge.from) <= time) graph_.edges.push_back(edge);
  }
  // A node after the window's start needs an incoming edge, or no path could reach it.
  if (graph_.edges.size() == first && start_ && time > graph_.window.start)
    graph_.edges.push_back({.from = start_, .cause = Cause::kUnrecorded});
  const std::span<Edge> added = std::span(graph_.edges).subspan(first);
  const NodeId node = graph_.nodes.Add({time, first, static_cast<uint32_t>(added.size())});
  for (Edge& edge : added) {
    edge.to = node;
    edge.lag = time - TimeOf(edge.from);
  }
  graph_.has_backlog |= added.empty() && time > graph_.host_start;
  if (added.size() == 1 && added[0].cause == Cause::kHost && added[0].from.index() + 1 == node.index()) {
    const auto row = static_cast<uint32_t>(node.index());
    if (graph_.chains.empty() || graph_.chains.back().first + graph_.chains.back().count != row)
      graph_.chains.push_back({.first = row});
    ++graph_.chains.back().count;
  }
  return node;
}

NodeId GraphWriter::Join(NodeId a, NodeId b) {
  if (!a || !b || a == b) return a ? a : b;
  return AddNode(std::max(TimeOf(a), TimeOf(b)), {Edge{a}, Edge{b}});
}

std::vector<std::pair<NodeId, Nanos>> GraphWriter::PullBack(NodeId node, Nanos time) {
  std::vector<std::pair<NodeId, Nanos>> moved;
  for (std::vector<NodeId> late = {node}; !late.empty();) {
    const NodeId next = late.back();
    late.pop_back();
    if (TimeOf(next) <= time) continue;
    moved.emplace_back(next, std::exchange(graph_.nodes[next].time, time));
    pulled_back_ = true;
    for (const Edge& edge : graph_.EdgesInto(next)) late.push_back(edge.from);
  }
  return moved;
}

Graph GraphWriter::Finish() && {
  if (pulled_back_) {
    for (Edge& edge : graph_.edges) edge.lag = graph_.TimeOf(edge).length();
  }
  SetLags(graph_);
  return std::move(graph_);
}

}  // namespace tracegraph
