// Finds what a folder holds, from the first block of each file, before any is read.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "analyzer/read/formats.h"

namespace tracegraph {

// Null if it is none of ours.
const Format* DetectFormat(std::string_view head);

// The files of one folder, in order of name, without those that are hidden.
struct FolderContents {
  struct File {
    std::string path;
    const Format* format = nullptr;
  };

  explicit FolderContents(const std::string& folder, const Limits& limits = {});

  std::vector<File> traces;          // Files of a format that we read.
  std::vector<std::string> loaders;  // The dumps of data loaders that the program spawned, which are no ranks.
  std::vector<std::string> strays;   // JSON that holds no events, such as a file of results.
  std::vector<std::string> foreign;  // Recordings in a format that we do not read.
  std::vector<std::string> folders;
  std::error_code error;
};

struct RunList {
  std::vector<std::string> runs;     // Never empty.
  std::vector<std::string> skipped;  // Bundles that lie among the runs.
};

// `path` alone if it is a file or holds traces itself. Otherwise the folders below it that do, as in a set of runs or a
// profiler's log folder.
RunList ListRuns(const std::string& path);

// Whether this file counts as a trace when its folder is read.
bool IsTraceFile(const std::string& file);

// The files of a folder that hold events, and can each be read alone.
std::vector<std::string> ListRankFiles(const std::string& folder);

// Adds a gap that names the first few of `paths`, unless there are none. `why` follows "skipped".
void NoteSkipped(const std::vector<std::string>& paths, std::string_view noun, std::string_view why, Gaps& gaps);

}  // namespace tracegraph
