// Makes the findings of single steps into those of the mean step.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analyzer/analysis/step_sample.h"
#include "analyzer/findings/finding.h"

namespace tracegraph {

// What is kept of the analysis of one step. It points into no trace or graph.
struct AnalysedStep : WeightedStep {
  Nanos wall_ns = 0;
  Findings findings;  // Those about speed, without their fixes.
  // The critical path by span path. Without a replay, it is each path's own time on the host.
  std::map<std::string, Nanos> times;
  std::map<std::string, schema::Chore> chores;  // The paths that are part of one.
  std::map<std::string, SourceLine> sources;    // Of the paths that are a large part of the step.
};

AnalysedStep KeepOfStep(const WeightedStep& step, const Analysis& analysis, Findings findings);

// A gain is the mean over all the steps, with 0 for those that lack the finding. The words are those of one step: the
// chosen one if it is typical of those that have the finding. Time that a finding in `of_the_run` owns is not counted
// again.
Findings MeanFindings(const std::vector<AnalysedStep>& steps, const Analysis& chosen, const Findings& of_the_run);

}  // namespace tracegraph
