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
  Nanos peers = 0;       // The same activity's time on the first rank to arrive.
  bool in_tail = false;  // After the step's last collective, and so before the next step's first.
};

struct Straggler {
  size_t rank = 0;
  bool proved_worst = false;  // The least waiting that it caused exceeds the most that any other rank did.
  Nanos others_at_most = 0;
  // Time behind the first rank to arrive, summed over the collectives at which this rank was certainly last.
  Nanos lateness = 0;
  Nanos late_start = 0;             // The part of `lateness` that comes from starting the steps late.
  Nanos unexplained = 0;            // The part of `late_start` that nothing recorded accounts for.
  std::vector<Excess> excesses;     // Largest first, and only those that matter to the lateness.
  std::vector<Interval> stretches;  // When the excesses happen, on the straggler's own clock.
};

// The rank that caused the most waiting, if it provably caused any.
std::optional<Straggler> FindStraggler(const Job& job);

}  // namespace tracegraph
