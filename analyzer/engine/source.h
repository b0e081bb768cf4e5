// Finds the one run that a path stands for, before anything is read.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analyzer/base/error.h"

namespace tracegraph {

struct Source {
  std::string path;                     // A trace, or the folder of one run's traces.
  std::vector<std::string> rank_files;  // If `path` is a folder, its files that each hold a rank's events.
  std::vector<std::string> runs;        // Every run in the input. `path` is the first, or lies within it.
  std::vector<std::string> not_read;    // The input's other runs, and the bundle that `path` lies in.
  std::vector<std::string> skipped;     // Bundles that lie among the runs.
  bool is_bundle = false;
  std::string bundled_reports;                       // A bundle's folder of Nsight reports, if it has one.
  std::map<std::string, std::string> bundled_flags;  // The flags that a bundle's report was made with.
};

// A bundle whose traces have changed is an error, unless `salvage` is set.
absl::StatusOr<Source> FindSource(const std::string& input, bool salvage);

}  // namespace tracegraph
