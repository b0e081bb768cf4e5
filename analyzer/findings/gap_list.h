// Everything that is missing from the evidence for the chosen steps.
#pragma once

#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/trace/gaps.h"

namespace tracegraph {

// The readers' gaps, and the gaps found in the chosen steps. A code that several ranks share gives one gap.
std::vector<Gap> ListGaps(const Analysis& analysis);

// The gaps from the replay and from matching the ranks, which are costly because they need those analyses.
Gaps DeeperGaps(const Analysis& analysis);

// ListGaps followed by DeeperGaps.
std::vector<Gap> AllGaps(const Analysis& analysis);

Gaps GapsAcrossRanks(const Job& job);

// Whether most of the steps' launches are captured into CUDA graphs, and run nothing. Their time then says nothing.
bool OnlyCapturesGraphs(const Analysis& analysis);

}  // namespace tracegraph
