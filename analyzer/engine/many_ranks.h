// Digests many files in parallel. Each thread holds one file's events at a time.
#pragma once

#include <string>
#include <vector>

#include "analyzer/engine/options.h"

namespace tracegraph {

struct Digests {
  std::vector<Digest> all;      // In the order of the files.
  int64_t lacking = 0;          // Ranks without the chosen steps.
  schema::StepChoice followed;  // The resolved choice, which selects the same steps on any other rank.
};

// The first file in which the choice succeeds picks the steps, and the other files use the same ones.
absl::StatusOr<Digests> DigestFiles(const std::vector<std::string>& files, const OpenOptions& options);

// Like DigestFiles, but returns a Run. With `only_rank`, the run has that rank's events instead, not yet linked.
absl::StatusOr<Run> ReadManyRanks(const std::vector<std::string>& files, const OpenOptions& options);

}  // namespace tracegraph
