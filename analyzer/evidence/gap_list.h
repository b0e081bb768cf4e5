// Everything that is missing from the evidence for the chosen updates.
#pragma once

#include <vector>

#include "analyzer/evidence/inquiry.h"
#include "analyzer/trace/gaps.h"

namespace tracegraph {

// The readers' gaps, and those that show in the chosen updates. A code that several ranks share gives one gap.
std::vector<Gap> ListGaps(const Focus& focus);

// Those, and the replay's.
std::vector<Gap> AllGaps(const Inquiry& inquiry);

Gaps GapsOf(const Scope& scope);
Gaps GapsAcrossRanks(const Job& job);

}  // namespace tracegraph
