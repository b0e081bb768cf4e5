// Chooses the recorded steps that stand for a run, where analysing them all would take too long.
#pragma once

#include <vector>

#include "analyzer/analysis/analysis.h"

namespace tracegraph {

struct WeightedStep {
  int64_t number = 0;
  double weight = 0;  // The share of the recorded steps that it stands for. The weights sum to 1.
};

// Empty if a flag chose the steps, or if the run has fewer than two to analyse. The slowest stand for themselves. The
// others are put in groups of one kind and like times, and the one nearest its group's mean stands for the group.
std::vector<WeightedStep> StepsToAnalyse(const Analysis& analysis);

// Whether no flag says which steps to look at, so that answers are about the run.
bool IsAboutTheRun(const Selection& selection);

}  // namespace tracegraph
