// Everything that is missing from the evidence for the chosen steps.
#pragma once

#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/trace/gaps.h"

namespace tracegraph {

// The readers' gaps, and those that show in the chosen steps. A code that several ranks share gives one gap.
std::vector<Gap> ListGaps(const Analysis& analysis);

// Those of the replay and of matching the ranks, which take that work to find.
Gaps DeeperGaps(const Analysis& analysis);

// Both.
std::vector<Gap> AllGaps(const Analysis& analysis);

Gaps GapsAcrossRanks(const Job& job);

}  // namespace tracegraph
