// Reads INPUT: a file, "-", a folder (one run), or a folder of folders (several runs). Formats are told from content.
#pragma once

#include <string>

#include "analyzer/base/error.h"
#include "analyzer/read/read_options.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// The folders of a folder that holds no trace itself, if they do. Otherwise `path` alone.
std::vector<std::string> ListRuns(const std::string& path);

// Whether a folder's reader would take this file.
bool IsTraceFile(const std::string& file);

// The files of a folder that hold events, and can each be read alone.
std::vector<std::string> ListRankFiles(const std::string& folder);

// A file, or the files of a folder. The traces are not yet linked.
absl::StatusOr<Run> ReadRun(const std::string& path, const ReadOptions& options);

// Only a dump's first line, for telling whose it is.
absl::StatusOr<Provenance> ReadDumpProvenance(const std::string& path);

}  // namespace tracegraph
