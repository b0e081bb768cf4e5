// Adds nodes to a step's graph, in topological order.
#pragma once

#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

#include "analyzer/analysis/graph.h"

namespace tracegraph {

// Longer than any latency on an idle GPU. What comes this long after it was ready has waited for something.
inline constexpr Nanos kUnexplainedDelay = 20'000;

class GraphWriter {
 public:
  // Adds the first node, at the step's start on the host.
  explicit GraphWriter(const Step& step);

  Graph& graph() { return graph_; }
  NodeId start() const { return start_; }
  Nanos TimeOf(NodeId node) const { return graph_.nodes[node].time; }

  // Edges from no node, or from a later one, are left out.
  NodeId AddNode(Nanos time, std::span<const Edge> edges);
  NodeId AddNode(Nanos time, std::initializer_list<Edge> edges) { return AddNode(time, std::span(edges)); }

  // A node that is reached when both are. Either may be none.
  NodeId Join(NodeId a, NodeId b);

  // Moves a node back to `time`, with whatever must come before it. This is for GPU work that is stamped just after
  // the return of the call that waited for it. Returns the nodes that moved, each with the time that it had.
  std::vector<std::pair<NodeId, Nanos>> PullBack(NodeId node, Nanos time);

  Graph Finish() &&;

 private:
  Graph graph_;
  NodeId start_;
  bool pulled_back_ = false;
};

}  // namespace tracegraph
