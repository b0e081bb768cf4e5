// The rows of a critical path, which `query` and `whatif` share.
#pragma once

#include <vector>

#include "analyzer/analysis/critical_path.h"
#include "analyzer/results/queries/queries.h"

namespace tracegraph {

QueryTable SharesTable(const Paths& paths, std::vector<PathShare> shares);

}  // namespace tracegraph
