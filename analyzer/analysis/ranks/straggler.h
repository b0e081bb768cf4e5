// Which rank holds the others up, and what it was doing that they were not.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/analysis/ranks/job.h"

namespace tracegraph {

struct Excess {
  std::string path;
  std::string name;
  Nanos own = 0;
  Nanos peers = 0;       // On the first rank to arrive.
  bool in_tail = false;  // After its last collective, and so before the next step's first.
};

struct Straggler {
  size_t rank = 0;
  bool proved_worst = false;  // Its lower bound is above every other rank's upper one.
  Nanos others_at_most = 0;
  Nanos lateness = 0;               // Behind the first to arrive, over the collectives at which it certainly came last.
  Nanos late_start = 0;             // The part of that which its steps began with.
  Nanos unexplained = 0;            // The part of `late_start` that nothing recorded accounts for.
  std::vector<Excess> excesses;     // The largest first, and only those that matter to the lateness.
  std::vector<Interval> stretches;  // Where they lie, on its own clock.
};

// The rank that caused the most waiting, if it provably caused any.
std::optional<Straggler> FindStraggler(const Job& job);

}  // namespace tracegraph
