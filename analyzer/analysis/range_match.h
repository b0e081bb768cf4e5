// Matches the ranges of `--nsight-dir` with the trace's spans. They have different clocks, so only names can match.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/base/stats.h"
#include "analyzer/link/selection.h"

namespace tracegraph {

// Both sides are of everything that they recorded, not of one step.
struct RangeMatch {
  std::string name;
  std::optional<Stats> in_trace;
  std::optional<RangeTotal> in_reports;
};

// By name. Nothing if the run has no reports beside it.
std::optional<std::vector<RangeMatch>> MatchRanges(const Selection& selection);

}  // namespace tracegraph
