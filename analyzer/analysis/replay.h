// Plays a step's dependency graph again with other lags, and finds the critical path of the result.
#pragma once

#include <vector>

#include "analyzer/analysis/graph.h"

namespace tracegraph {

// One for each of a graph's edges, in their order.
struct Lags : std::vector<Nanos, TableAllocator<Nanos>> {
  Nanos head_start = 0;  // How much earlier the step begins. Only other ranks can tell.
};

// As a lag: nothing waits on this edge any more. Only a wait may be removed, since its node has its thread's edge too.
inline constexpr Nanos kRemovedEdge = -1;

Lags MeasuredLags(const Graph& graph);

// A removed edge stays so.
inline void Scale(Nanos& lag, double factor) {
  if (lag <= 0) return;
  // As llround, without the call.
  const double scaled = std::min(static_cast<double>(lag) * factor, static_cast<double>(kLargestTime));
  lag = static_cast<Nanos>(scaled);
  lag += scaled - static_cast<double>(lag) >= 0.5 ? 1 : 0;
}

struct PathPiece {
  const Edge* edge;
  Nanos length;
};

struct Replay {
  // The window's length. A backlog can hide the host's time within one step but not over many, so this is never less
  // than the host time that remains, unless the measured window already was.
  Nanos wall_ns = 0;
  Table<PathPiece> critical_path;  // From the end backwards. The lengths sum to `wall_ns`.
};

// When a node comes, given the `times` of all before it, and the edge that it waits for last. Nodes without edges are
// the step's start and the ends of earlier work; none is taken to be later than `fixed_by`.
std::pair<Nanos, const Edge*> ReadyTime(const Graph& graph, const Lags& lags, const Column<Node, Nanos>& times,
                                        NodeId node, Nanos fixed_by);

// Without `with_path`, only the time is worked out.
Replay ReplayGraph(const Graph& graph, const Lags& lags, bool with_path = true);

// For each node, how much later it could come without delaying the end.
Column<Node, Nanos> SlackOf(const Graph& graph);

}  // namespace tracegraph
