// Splits the change in the critical path among span paths, exactly.
#pragma once

#include "analyzer/results/compare/compare.h"

namespace tracegraph {

// The fields `explained_delta_ns`, `causes` and `contributions`.
Json Contributions(const Side& baseline, const Side& candidate, const Paths& paths, size_t limit);

}  // namespace tracegraph
