#pragma once

#include "analyzer/link/scope.h"
#include "analyzer/trace/rank_profile.h"

namespace tracegraph {

// Summarises the chosen steps of one trace, with any totals that another tool reported for it.
RankProfile ProfileOf(const Scope& scope, const MemoryPeaks& memory);

}  // namespace tracegraph
