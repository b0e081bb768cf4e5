// What `compare`, `ab`, `report` and `view` share: reading two sides, one run at a time, and comparing them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analyzer/cli/command.h"
#include "analyzer/results/compare/compare.h"

namespace tracegraph::cli {

std::span<const Flag> ComparisonFlags();  // --tolerance and --allow-different.
std::span<const Flag> VerdictFlags();     // --limit and --fail-on-regression, for commands that print it.

absl::StatusOr<CompareOptions> CompareOptionsFrom(const Args& args);

struct Comparison {
  Json document;
  std::vector<std::string> files;  // All that were read.
};

// The candidate is the INPUT of `flags`, which say how to read both.
absl::StatusOr<Comparison> CompareWith(const std::string& baseline, const Args& flags, const CompareOptions& options);

// With `--baseline`, if that is given, and else a null document.
absl::StatusOr<Comparison> CompareIfAsked(const Args& args, size_t limit);

// Prints it, and returns the exit status.
absl::StatusOr<int> EmitComparison(const Args& args, const Comparison& comparison);

}  // namespace tracegraph::cli
