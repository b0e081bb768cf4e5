#include "analyzer/analysis/edge_lags.h"

#include <algorithm>
#include <array>
#include <vector>

#include "analyzer/base/stats.h"

namespace tracegraph {
namespace {

constexpr size_t kCauses = schema::kNamesOf<Cause>.size();

// The cap on a guessed latency. If no edge of a cause was ever binding, its shortest lag is only an upper bound, and no
// real latency is longer than this.
constexpr Nanos kLongestGuess = 10'000;
constexpr Nanos kStreamGapGuess = 1500;  // Queued kernels follow each other by 1 to 3 us, from V100 to H100.

size_t Index(Cause cause) { return static_cast<size_t>(cause); }

std::span<Edge> EdgesOf(Graph& graph, const Node& node) {
  return std::span(graph.edges).subspan(node.first_edge, node.edges);
}

// Of the edges into a node, the one that would be ready last if each took its typical latency.
Edge& Binding(std::span<Edge> edges, const Latencies& typical) {
  if (edges.size() == 1) return edges[0];
  const auto spare = [&typical](const Edge& edge) {
    return std::pair(std::max<Nanos>(edge.lag - typical[Index(edge.cause)], 0), edge.lag);
  };
  return *std::ranges::min_element(
      edges, {}, [&spare](const Edge& edge) { return std::pair(edge.cause == Cause::kOrder, spare(edge)); });
}

// The typical latency of each cause: the lower median lag of its binding edges. CPU code and GPU work have none, and
// get 0.
Latencies TypicalLatencies(Graph& graph) {
  std::array<std::vector<Nanos>, kCauses> binding;
  Latencies typical{};
  typical.fill(kLongestGuess);
  typical[Index(Cause::kStream)] = kStreamGapGuess;
  for (const Node& node : graph.nodes) {
    const std::span<Edge> edges = EdgesOf(graph, node);
    if (edges.empty() || (edges.size() == 1 && edges[0].cause == Cause::kHost)) continue;
    for (const Edge& edge : edges) typical[Index(edge.cause)] = std::min(typical[Index(edge.cause)], edge.lag);
    static constexpr Latencies kNone{};
    const Edge& last = Binding(edges, kNone);
    if (last.cause != Cause::kCall || edges.size() > 1) binding[Index(last.cause)].push_back(last.lag);
  }
  for (size_t cause = 0; cause < kCauses; ++cause) {
    std::vector<Nanos>& lags = binding[cause];
    if (!lags.empty()) typical[cause] = LowerMedian(std::move(lags));
  }
  for (const Cause cause : {Cause::kHost, Cause::kWork, Cause::kUnrecorded, Cause::kOrder}) typical[Index(cause)] = 0;
  return typical;
}

}  // namespace

void SetLags(Graph& graph) {
  graph.typical = TypicalLatencies(graph);
  graph.lags.reserve(graph.edges.size());
  for (const Node& node : graph.nodes) {
    const std::span<Edge> edges = EdgesOf(graph, node);
    if (edges.empty()) continue;
    // A node with only kOrder edges is at the time of its latest input, so its binding lag is 0 too.
    Binding(edges, graph.typical).binding = true;
    for (Edge& edge : edges) {
      if (!edge.binding) edge.lag = std::min(edge.lag, graph.Typical(edge.cause));
      graph.lags.push_back(edge.lag);
    }
  }
}

}  // namespace tracegraph
