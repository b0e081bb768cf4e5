// Checks launch, sync and memory counts against a baseline file. It uses no timings, so it works on noisy machines.
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/results/baseline/baseline_file.h"
#include "analyzer/results/cut.h"
#include "analyzer/results/document.h"

namespace tracegraph {

// The facts of the first fully recorded step, unless a flag chose one. The median step is not used, since timing
// decides which step that is.
absl::StatusOr<Facts> FactsOf(const Analysis& analysis);

// A value is a count, a few words, or null where only the other side has the fact.
struct FactDifference {
  std::string kind;
  std::string name;
  Value baseline;
  Value candidate;
};
void Declare(FieldList<FactDifference>& f);

struct CheckResult {
  bool simulated = false;
  bool passed = false;
  bool updated = false;
  int64_t checked = 0;
  int64_t tolerated = 0;
  FirstRows<FactDifference> differences;
  std::string baseline_file;
  std::vector<Gap> gaps;
};
void Declare(FieldList<CheckResult>& f);

// Any difference beyond the tolerances fails, even an improvement: unless the baseline is updated, the improvement
// could be lost again unnoticed.
CheckResult Check(const BaselineFile& baseline, const Facts& facts, size_t limit);

}  // namespace tracegraph
