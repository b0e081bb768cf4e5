// The dependency graph of one step. Nodes are instants; an edge says that one cannot come before another plus a lag.
// Nodes are numbered in topological order, so every pass over the graph is one loop.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "analyzer/link/scope.h"

namespace tracegraph {

enum class Cause : uint8_t {
  kHost,        // Host code, in the span of `path`.
  kCall,        // A runtime or driver call, less any waiting in it.
  kWork,        // A device operation runs.
  kLaunch,      // From the start of a launch to the start of its work.
  kStream,      // From the end of one operation to the start of one that waited for it.
  kSync,        // From the end of device work to the return of the call that waited for it.
  kQueueFull,   // From the end of device work to the return of a launch that waited for room in the queue.
  kUnrecorded,  // Time before work whose launch was not recorded.
  kOrder,       // Takes no time.
  kOtherRank,   // Not of an edge: a path waits for a rank at a time that is not recorded there.
};
constexpr auto EnumNames(Cause /*tag*/) {
  return schema::Names("host", "call", "device", "launch_latency", "stream_gap", "sync_latency", "queue_full",
                       "unrecorded", "order", "other_rank");
}

using NodeId = Id<struct Node>;

struct Edge {
  bool OnHost() const { return cause == Cause::kHost || cause == Cause::kCall; }

  NodeId from;
  NodeId to;
  Cause cause = Cause::kOrder;
  bool binding = false;  // Its node waited for it last.
  PathId path;
  CallId call;
  OpId op;
  // A binding edge keeps the measured lag. Any other was not the reason for the wait, and gets no more than the typical
  // latency of its kind.
  Nanos lag = 0;
};

using Latencies = std::array<Nanos, schema::kNamesOf<Cause>.size()>;

struct Node {
  Nanos time = 0;  // As measured. A node without edges stays there in any replay.
  uint32_t first_edge = 0;
  uint32_t edges = 0;
};

// Nodes in a row that each follow the one before by host code alone. Most of a large graph lies in these.
struct HostChain {
  uint32_t first = 0;
  uint32_t count = 0;
};

struct Graph {
  std::span<const Edge> EdgesInto(NodeId node) const {
    return std::span(edges).subspan(nodes[node].first_edge, nodes[node].edges);
  }
  NodeId end() const { return NodeId(nodes.size() - 1); }
  Interval TimeOf(const Edge& edge) const { return {nodes[edge.from].time, nodes[edge.to].time}; }
  Nanos Typical(Cause cause) const { return typical[static_cast<size_t>(cause)]; }

  // Null for a node without edges.
  const Edge* BindingEdge(NodeId node) const {
    const std::span<const Edge> into = EdgesInto(node);
    const auto found = std::ranges::find_if(into, &Edge::binding);
    return found != into.end() ? &*found : nullptr;
  }

  Table<Node> nodes;
  std::vector<Edge, TableAllocator<Edge>> edges;   // Grouped by the node that they lead to.
  std::vector<Nanos, TableAllocator<Nanos>> lags;  // The edges' own, side by side, for replays to copy.
  std::vector<HostChain> chains;                   // In order.
  bool has_backlog = false;                        // Earlier work ends after the host's start.
  Latencies typical{};
  Interval window;
  Nanos host_start = 0;
  NodeId host_end;
  int64_t backward_edges = 0;  // Dropped, since they ran against time.
  int64_t inferred_waits = 0;  // Calls that wait for something that the trace does not name.
};

// Linear in the step's events, but for one sort, one visit of the trace's threads and streams, and a visit of the
// step's streams for each wait that names none.
Graph BuildGraph(const Scope& scope, const Step& step);

}  // namespace tracegraph
