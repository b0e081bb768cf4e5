// Whether a change helped, where, and whether the two sides can be compared at all.
#pragma once

#include <string>
#include <vector>

#include "analyzer/results/compare/compared_run.h"
#include "analyzer/results/compare/comparison.h"

namespace tracegraph {

struct Side {
  std::string input;
  std::vector<ComparedRun> runs;  // Never empty.
};

struct CompareOptions {
  double tolerance_percent = 2;
  bool allow_different = false;
  std::vector<std::string> ignored_tags;  // Keys whose values may differ.
  size_t limit = 12;                      // The most rows in each list.
};

// `paths` is the tree that was passed to ComparedRunOf for every run.
Comparison Compare(const Side& baseline, const Side& candidate, const Paths& paths, const CompareOptions& options);

}  // namespace tracegraph
