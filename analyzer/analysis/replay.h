// Plays an update's dependency graph again with some of its lags scaled, and finds the critical path of the result.
#pragma once

#include <functional>
#include <vector>

#include "analyzer/link/graph.h"

namespace tracegraph {

// What to multiply an edge's lag by.
using Scaling = std::function<double(const Edge&)>;

struct PathPiece {
  const Edge* edge;
  Nanos length;
};

struct Replay {
  // The window's length. A backlog can hide the host's time within one update but not over many, so this is never less
  // than the host time that remains, unless the measured window already was.
  Nanos wall_ns = 0;
  std::vector<PathPiece> critical_path;  // From the end backwards. The lengths sum to `wall_ns`.
};

// With no scaling it gives the measured times.
Replay ReplayGraph(const Graph& graph, const Scaling& scaling = {});

// For each node, how much later it could come without delaying the end.
Column<Node, Nanos> SlackOf(const Graph& graph);

}  // namespace tracegraph
