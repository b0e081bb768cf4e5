#pragma once

#include "analyzer/link/scope.h"
#include "analyzer/trace/rank_profile.h"

namespace tracegraph {

// Reduces the chosen steps of one trace, and any totals that another tool reported of it.
RankProfile ProfileOf(const Scope& scope, const MemoryPeaks& memory);

}  // namespace tracegraph
