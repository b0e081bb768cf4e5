#include "analyzer/analysis/ranks/offset_bounds.h"

#include <algorithm>
#include <cstdint>

namespace tracegraph {
namespace {

constexpr Nanos kFar = 40 * kLargestTime;  // The distance that means "no path". Twice this does not overflow.
constexpr size_t kNone = SIZE_MAX;

// A node on a cycle of the `parent` links, if there is one.
template <typename Parent>
size_t NodeOnCycle(size_t nodes, Parent parent) {
  std::vector<size_t> walk(nodes, kNone);
  for (size_t start = 0; start < nodes; ++start) {
    size_t node = start;
    for (; node != kNone && walk[node] == kNone; node = parent(node)) walk[node] = start;
    if (node != kNone && walk[node] == start) return node;
  }
  return kNone;
}

}  // namespace

std::vector<size_t> OffsetBounds::Relax(std::vector<Nanos>& distances, bool backwards) const {
  distances.resize(nodes_, kFar);
  std::vector<const Constraint*> reached_by(nodes_, nullptr);
  const auto parent = [&](size_t node) {
    if (reached_by[node] == nullptr) return kNone;
    return backwards ? reached_by[node]->to : reached_by[node]->from;
  };
  std::vector<size_t> reasons;
  for (bool changed = true; changed && reasons.empty();) {
    changed = false;
    for (const Constraint& edge : edges_) {
      const auto [from, to] = backwards ? std::pair(edge.to, edge.from) : std::pair(edge.from, edge.to);
      const Nanos through = std::max(distances[from] + edge.most, -kFar);
      if (distances[from] == kFar || through >= distances[to]) continue;
      distances[to] = through;
      reached_by[to] = &edge;
      changed = true;
    }
    const size_t first = NodeOnCycle(nodes_, parent);
    for (size_t node = first; node != kNone && (reasons.empty() || node != first); node = parent(node))
      reasons.push_back(reached_by[node]->reason);
  }
  distances.resize(clocks_);
  distances.shrink_to_fit();
  return reasons;
}

std::vector<size_t> OffsetBounds::Solve(size_t pivot) {
  std::vector<Nanos> anywhere(nodes_, 0);
  if (std::vector<size_t> cycle = Relax(anywhere, /*backwards=*/false); !cycle.empty()) {
    edges_.clear();
    return cycle;
  }
  const auto distances = [this](size_t source, bool backwards) {
    std::vector<Nanos> all(clocks_, kFar);
    all[source] = 0;
    Relax(all, backwards);
    return all;
  };
  if (clocks_ > kMostExactClocks) {
    from_ = {distances(pivot, false)};
    to_pivot_ = distances(pivot, true);
  }
  for (size_t clock = 0; to_pivot_.empty() && clock < clocks_; ++clock) from_.push_back(distances(clock, false));
  return {};
}

std::optional<Nanos> OffsetBounds::Most(size_t a, size_t b) const {
  if (a == b) return 0;
  if (from_.empty()) return std::nullopt;
  const Nanos first = to_pivot_.empty() ? 0 : to_pivot_[a];
  const Nanos second = from_[to_pivot_.empty() ? a : 0][b];
  return first == kFar || second == kFar ? std::nullopt : std::optional(first + second);
}

void OffsetBounds::MakeFeasible(std::vector<Nanos>& offsets) const { Relax(offsets, /*backwards=*/false); }

}  // namespace tracegraph
