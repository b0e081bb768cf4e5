// Digests many files in parallel. Each thread holds one file's events at a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/link/link.h"
#include "analyzer/read/run_reader.h"

namespace tracegraph::cli {

// What the flags say about reading.
struct ReadPlan {
  ReadOptions read;
  LinkOptions link;
  schema::StepChoice choice;
  std::optional<int64_t> only_rank;
  size_t threads = 1;
};

// The first file that can chooses the step, and the others follow. Every trace of the result is a digest, unless
// `only_rank` is set: then it has that rank alone, in full and not yet linked.
absl::StatusOr<Run> ReadRanks(const std::vector<std::string>& files, const ReadPlan& plan);

// The same, with the digests as they were made, in the order of the files. `lacking` counts ranks without the step.
struct Digests {
  std::vector<Digest> all;
  int64_t lacking = 0;
  schema::StepChoice followed;
};
absl::StatusOr<Digests> DigestFiles(const std::vector<std::string>& files, const ReadPlan& plan);

}  // namespace tracegraph::cli
