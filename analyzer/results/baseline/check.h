// The gate for noisy machines: what a step does, with no timings, held against a baseline.
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/results/baseline/baseline_file.h"
#include "analyzer/results/cut.h"
#include "analyzer/results/document.h"

namespace tracegraph {

// Of the first fully recorded step unless a flag chose one, since the typical one is chosen by its time.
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

// Any difference beyond the tolerances fails, an improvement too: the baseline must follow it, or it could be lost
// again.
CheckResult Check(const BaselineFile& baseline, const Facts& facts, size_t limit);

}  // namespace tracegraph
