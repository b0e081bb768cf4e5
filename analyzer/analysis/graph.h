// The dependency graph of one step. Nodes are instants, and an edge says that its target cannot come before its source
// plus a lag. Nodes are numbered in topological order, so every pass over the graph is one loop.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "analyzer/link/scope.h"

namespace tracegraph {

enum class Cause : uint8_t {
  kHost,        // CPU code, in the span of `path`.
  kCall,        // A runtime or driver call, excluding any waiting in it.
  kWork,        // A GPU operation runs.
  kLaunch,      // From the start of a launch to the start of its work.
  kStream,      // From the end of one operation to the start of one that waited for it.
  kSync,        // From the end of device work to the return of the call that waited for it.
  kQueueFull,   // From the end of device work to the return of a launch that waited for room in the queue.
  kUnrecorded,  // Time before GPU work whose launch was not recorded.
  kOrder,       // Only orders two nodes, and takes no time.
  // Only on critical paths, never in a graph: a wait for another rank, at a time that its trace does not cover.
  kOtherRank,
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
  bool binding = false;  // This is the last of the target node's edges to become ready.
  PathId path;
  CallId call;
  OpId op;
  // A binding edge keeps its measured lag. Any other edge was not the reason for the wait, so its lag is capped at the
  // typical latency of its cause.
  Nanos lag = 0;
};

using Latencies = std::array<Nanos, schema::kNamesOf<Cause>.size()>;

struct Node {
  Nanos time = 0;  // As measured. A node with no incoming edges keeps this time in a replay.
  uint32_t first_edge = 0;
  uint32_t edges = 0;
};

// Consecutive nodes that each depend only on the previous one, through CPU code. Most of a large graph is such chains.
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
  std::vector<Edge, TableAllocator<Edge>> edges;   // Grouped by target node.
  std::vector<Nanos, TableAllocator<Nanos>> lags;  // Each edge's lag, in one array for replays to copy.
  std::vector<HostChain> chains;                   // In order.
  bool has_backlog = false;                        // Earlier GPU work is still running when the step starts on the CPU.
  Latencies typical{};
  Interval window;
  Nanos host_start = 0;
  NodeId host_end;
  int64_t inferred_waits = 0;  // Wait calls whose stream or event the trace does not name.
};

// Takes time n log n in the step's events, plus one pass over the trace's threads and streams.
Graph BuildGraph(const Scope& scope, const Step& step);

}  // namespace tracegraph
