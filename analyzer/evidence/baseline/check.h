// The gate for noisy machines: what an update does, with no timings, held against a baseline.
#pragma once

#include "analyzer/evidence/baseline/baseline_file.h"
#include "analyzer/evidence/document.h"
#include "analyzer/evidence/inquiry.h"

namespace tracegraph {

// Of the first fully recorded update unless a flag chose one, since the typical one is chosen by its time.
absl::StatusOr<Facts> FactsOf(const Inquiry& inquiry);

// Any difference beyond the tolerances fails, an improvement too: the baseline must follow it, or it could be lost
// again.
Json Check(const BaselineFile& baseline, const Facts& facts, size_t limit);

}  // namespace tracegraph
