// Everything that is missing from the evidence for the chosen updates.
#pragma once

#include <vector>

#include "analyzer/evidence/document.h"
#include "analyzer/link/focus.h"
#include "analyzer/trace/gaps.h"

namespace tracegraph {

// The readers' gaps, and those that show in the chosen updates. A code that several ranks share gives one gap.
std::vector<Gap> ListGaps(const Focus& focus);

Json GapsJson(const std::vector<Gap>& gaps);

}  // namespace tracegraph
