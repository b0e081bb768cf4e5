// Makes one run out of the traces that were read.
#pragma once

#include "analyzer/base/error.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// Gives each trace and digest its rank, and sorts by it. Those with no recorded rank are numbered after the others, in
// the order read. Traces from different jobs, or two for one rank, are an error. Missing ranks are a gap.
absl::Status AssignRanks(Run& run);

}  // namespace tracegraph
