// Compares two inputs, each of one run or of several. Runs are opened one at a time.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analyzer/engine/engine.h"
#include "analyzer/results/compare/compare.h"

namespace tracegraph {

struct SideInput {
  std::string path;
  std::function<absl::StatusOr<Engine>(const std::string& run, size_t cycle)> open;
  const Engine* first_run = nullptr;  // Set if the first run is already open.
};

// Adds the paths that it reads to `input_paths`.
absl::StatusOr<Comparison> CompareInputs(const SideInput& baseline, const SideInput& candidate,
                                         const CompareOptions& options, std::vector<std::string>& input_paths);

}  // namespace tracegraph
