// Reads one run: a file, "-", or the files of a folder. Formats are told from content.
#pragma once

#include <string>

#include "analyzer/base/error.h"
#include "analyzer/read/read_options.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// A file, or the files of a folder. The traces are not yet linked.
absl::StatusOr<Run> ReadRun(const std::string& path, const ReadOptions& options);

// Reads only a dump's header line, to find out which process wrote it.
absl::StatusOr<Provenance> ReadDumpProvenance(const std::string& path);

}  // namespace tracegraph
