// What `compare`, `ab`, `report` and `view` share: the flags of a comparison, and its exit status.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analyzer/cli/command.h"
#include "analyzer/engine/compare_inputs.h"

namespace tracegraph::cli {

std::span<const Flag> ComparisonFlags();  // --tolerance, --allow-different and --ignore-tag.
std::span<const Flag> VerdictFlags();     // --limit and --fail-on-regression, for commands that print a verdict.

absl::StatusOr<CompareOptions> CompareOptionsFrom(const Args& args);

// One side of a comparison, read with the flags of `args`. Flags that name files apply only to the candidate.
SideInput CandidateSide(const Args& args, const std::string& path);
SideInput BaselineSide(const Args& args, const std::string& path);

// Compares INPUT, which `engine` has open, with `--baseline` if that is given. Adds what it reads to `input_paths`.
absl::StatusOr<std::optional<Comparison>> CompareIfAsked(const Args& args, const Engine& engine, size_t limit,
                                                         std::vector<std::string>& input_paths);

// Compares, prints the result as `args` ask, and returns the exit status.
absl::StatusOr<int> PrintComparison(const Args& args, const SideInput& baseline, const SideInput& candidate,
                                    const CompareOptions& options);

}  // namespace tracegraph::cli
