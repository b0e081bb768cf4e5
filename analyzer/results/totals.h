// The figures of a summary that add up the whole step.
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/results/document.h"

namespace tracegraph {

Json TotalsJson(const Analysis& analysis);

// One row for each device of each rank.
Json DevicesJson(const Analysis& analysis);

}  // namespace tracegraph
