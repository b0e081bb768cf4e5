// Solves clock constraints of the form "offset(b) - offset(a) <= c". Shortest paths give the tightest bounds that they
// imply. A negative cycle is a contradiction, and its edges show which constraints clash.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "analyzer/base/interval.h"

namespace tracegraph {

class OffsetBounds {
 public:
  // With more clocks than this, each pair is bounded through the pivot clock, which is looser but takes linear time.
  static constexpr size_t kMostExactClocks = 128;

  // The first `clocks` nodes are clocks. Each later node is an instant at which every rank is inside one collective.
  explicit OffsetBounds(size_t clocks = 0) : clocks_(clocks), nodes_(clocks) {}
  size_t AddInstant() { return nodes_++; }

  // Adds offset(b) - offset(a) <= `most`. `reason` is the caller's id for the constraint, which Solve reports.
  void Limit(size_t a, size_t b, Nanos most, size_t reason) { edges_.push_back({a, b, most, reason}); }

  // Returns the reasons along a contradictory cycle, or an empty list. After a contradiction nothing is bounded.
  std::vector<size_t> Solve(size_t pivot);

  // The upper bound on offset(b) - offset(a), if there is one.
  std::optional<Nanos> Most(size_t a, size_t b) const;

  // Lowers `offsets`, one for each clock, until they satisfy every constraint.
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
  std::vector<std::vector<Nanos>> from_;  // Distances from each clock, or only from the pivot.
  std::vector<Nanos> to_pivot_;
};

}  // namespace tracegraph
