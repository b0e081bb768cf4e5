// Makes two sides' step times stand for the same work, before they are judged.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/analysis/verdict.h"
#include "analyzer/results/compare/compared_run.h"
#include "analyzer/results/compare/comparison.h"

namespace tracegraph {

using StepsByRun = std::vector<std::vector<TimedStep>>;

struct LikeForLike {
  Sample before;
  Sample after;
  Metric metric{};
  std::optional<Throughput> throughput;
  std::vector<KindChange> kinds;
  double unmatched = 0;            // The larger of the sides' shares of time in steps that have no like on the other.
  bool misses_a_kind = false;      // Both have some kind of step, and few of like sizes.
  bool shares_too_little = false;  // The two serve batches of other kinds or sizes.
};

// The values of a sample are its runs' means if `by_runs`, and else its steps.
LikeForLike MakeAlike(const StepsByRun& baseline, const StepsByRun& candidate, bool by_runs);

}  // namespace tracegraph
