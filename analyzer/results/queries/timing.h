// The rows of a critical path, which `query` and `whatif` share.
#pragma once

#include <vector>

#include "analyzer/analysis/critical_path.h"
#include "analyzer/results/queries/table.h"

namespace tracegraph {

// The `most` largest shares.
Page LargestShares(const Paths& paths, const std::vector<PathShare>& shares, size_t most);

}  // namespace tracegraph
