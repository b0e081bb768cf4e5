// Makes one run out of the traces that were read.
#pragma once

#include "analyzer/base/error.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// Gives each trace and digest its rank, and sorts by it. Those that record none are numbered after the others, in the
// order read. Traces of different jobs, or two of one rank, are an error; missing ranks are a gap.
absl::Status AssignRanks(Run& run);

}  // namespace tracegraph
