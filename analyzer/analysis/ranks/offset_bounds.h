// Solves constraints of the form "b's offset less a's is at most c". Shortest paths give the tightest bounds that they
// imply, and a negative cycle is a contradiction and its own evidence.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "analyzer/base/interval.h"

namespace tracegraph {

class OffsetBounds {
 public:
  // With more clocks than this, two are bounded through the pivot, which is looser and takes linear time.
  static constexpr size_t kMostExactClocks = 128;

  // The first nodes are clocks. Others stand for an instant that lies within every rank's part in a collective.
  explicit OffsetBounds(size_t clocks = 0) : clocks_(clocks), nodes_(clocks) {}
  size_t AddInstant() { return nodes_++; }

  // `reason` is the caller's, for telling what clashed.
  void Limit(size_t a, size_t b, Nanos most, size_t reason) { edges_.push_back({a, b, most, reason}); }

  // The reasons along a cycle that cannot hold, or none. After a contradiction nothing is bounded.
  std::vector<size_t> Solve(size_t pivot);

  // Of clock b's offset less a's.
  std::optional<Nanos> Most(size_t a, size_t b) const;

  // Lowers offsets, one a clock, until they break no constraint.
  void MakeFeasible(std::vector<Nanos>& offsets) const;

 private:
  struct Constraint {
    size_t from;
    size_t to;
    Nanos most;
    size_t reason;
  };

  // Relaxes until nothing changes, and returns what `Solve` does. Keeps only the clocks' distances.
  std::vector<size_t> Relax(std::vector<Nanos>& distances, bool backwards) const;

  size_t clocks_;
  size_t nodes_;
  std::vector<Constraint> edges_;
  std::vector<std::vector<Nanos>> from_;  // From each clock, or from the pivot alone.
  std::vector<Nanos> to_pivot_;
};

}  // namespace tracegraph
