// The gate for noisy machines: what a step does, with no timings, held against a baseline.
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/results/baseline/baseline_file.h"
#include "analyzer/results/document.h"

namespace tracegraph {

// Of the first fully recorded step unless a flag chose one, since the typical one is chosen by its time.
absl::StatusOr<Facts> FactsOf(const Analysis& analysis);

// Any difference beyond the tolerances fails, an improvement too: the baseline must follow it, or it could be lost
// again.
Json Check(const BaselineFile& baseline, const Facts& facts, size_t limit);

}  // namespace tracegraph
