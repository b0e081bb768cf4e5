// Everything that is missing from the evidence for the chosen steps.
#pragma once

#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/trace/gaps.h"

namespace tracegraph {

// The readers' gaps, and those that show in the chosen steps. A code that several ranks share gives one gap.
std::vector<Gap> ListGaps(const Analysis& analysis);

// Those, and the replay's.
std::vector<Gap> AllGaps(const Analysis& analysis);

Gaps GapsAcrossRanks(const Job& job);

}  // namespace tracegraph
