// Replays a step's dependency graph with other lags, and finds the critical path of the result.
#pragma once

#include <vector>

#include "analyzer/analysis/graph.h"

namespace tracegraph {

// One lag for each of a graph's edges, in edge order.
struct Lags : std::vector<Nanos, TableAllocator<Nanos>> {
  Nanos head_start = 0;  // How much earlier the step begins. This only matters relative to other ranks.
};

// A lag value that removes the edge. Only a wait edge may be removed, since its node also has an edge from its own
// thread.
inline constexpr Nanos kRemovedEdge = -1;

Lags MeasuredLags(const Graph& graph);

// A removed edge stays removed.
inline void Scale(Nanos& lag, double factor) {
  if (lag <= 0) return;
  // Rounds like llround, without the function call.
  const double scaled = std::min(static_cast<double>(lag) * factor, static_cast<double>(kLargestTime));
  lag = static_cast<Nanos>(scaled);
  lag += scaled - static_cast<double>(lag) >= 0.5 ? 1 : 0;
}

struct PathPiece {
  const Edge* edge;
  Nanos length;
};

struct Replay {
  // The replayed window's length. A GPU backlog can hide CPU time in one step but not over many, so this is never less
  // than the remaining CPU time, unless the measured window already was.
  Nanos wall_ns = 0;
  Table<PathPiece> critical_path;  // From the end backwards. The lengths sum to `wall_ns`.
};

// A node's time, given the `times` of all earlier nodes, and the edge that it waits for last. Nodes without edges (the
// step's start, and the ends of earlier work) keep their measured time, capped at `fixed_by`.
std::pair<Nanos, const Edge*> ReadyTime(const Graph& graph, const Lags& lags, const Column<Node, Nanos>& times,
                                        NodeId node, Nanos fixed_by);

// Without `with_path`, only `wall_ns` is computed.
Replay ReplayGraph(const Graph& graph, const Lags& lags, bool with_path = true);

// For each node, how much later it could come without delaying the end.
Column<Node, Nanos> SlackOf(const Graph& graph);

}  // namespace tracegraph
