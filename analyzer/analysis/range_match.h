// Matches the ranges of `--nsight-dir` with the trace's spans. They have different clocks, so only names can match.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/base/stats.h"
#include "analyzer/link/selection.h"

namespace tracegraph {

// Both totals cover the whole recording, not one step.
struct RangeMatch {
  std::string name;
  std::optional<Stats> in_trace;
  std::optional<RangeTotal> in_reports;
};

// Sorted by name. Nullopt if the run has no Nsight reports attached.
std::optional<std::vector<RangeMatch>> MatchRanges(const Selection& selection);

}  // namespace tracegraph
