// Digests many files in parallel. Each thread holds one file's events at a time.
#pragma once

#include <string>
#include <vector>

#include "analyzer/engine/options.h"

namespace tracegraph {

struct Digests {
  std::vector<Digest> all;      // In the order of the files.
  int64_t lacking = 0;          // Ranks without the chosen steps.
  schema::StepChoice followed;  // What chooses the same steps on another rank.
};

// The first file that can chooses the steps, and the others follow.
absl::StatusOr<Digests> DigestFiles(const std::vector<std::string>& files, const OpenOptions& options);

// The same as a run. With `only_rank`, the run has that rank's events instead, not yet linked.
absl::StatusOr<Run> ReadManyRanks(const std::vector<std::string>& files, const OpenOptions& options);

}  // namespace tracegraph
