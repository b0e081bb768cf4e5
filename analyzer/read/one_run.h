// Decides which of the processes that were read from a folder are the ranks of one run.
#pragma once

#include "analyzer/base/error.h"
#include "analyzer/read/read_options.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// Leaves out, each with a gap: files without events, copies, digests and exports of a trace that is there itself, and
// all profiling cycles of a process but one. Fails if what remains is from recordings that have nothing to do with each
// other. The traces need not be linked.
absl::Status KeepOneRun(Run& run, const ReadOptions& options);

}  // namespace tracegraph
