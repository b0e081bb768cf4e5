// Reads INPUT: a file, "-", a folder (one run), or a folder of folders (several runs). Formats are told from content.
#pragma once

#include <string>

#include "analyzer/base/error.h"
#include "analyzer/read/read_options.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// The runs under `path`: its subfolders that hold traces, if it holds none itself. Otherwise just `path`.
std::vector<std::string> ListRuns(const std::string& path);

// Whether this file counts as a trace when its folder is read.
bool IsTraceFile(const std::string& file);

// The files of a folder that hold events, and can each be read alone.
std::vector<std::string> ListRankFiles(const std::string& folder);

// A file, or the files of a folder. The traces are not yet linked.
absl::StatusOr<Run> ReadRun(const std::string& path, const ReadOptions& options);

// Reads only a dump's header line, to find out which process wrote it.
absl::StatusOr<Provenance> ReadDumpProvenance(const std::string& path);

}  // namespace tracegraph
