// Runs every rule whose evidence is available.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "analyzer/analysis/step_sample.h"
#include "analyzer/findings/finding.h"
#include "analyzer/findings/plan.h"

namespace tracegraph {

struct Diagnosis {
  std::vector<Gap> gaps;
  Coverage coverage;
  Findings findings;  // Faults first, then speed findings by decreasing gain, then waste, then warnings.
  Plan plan;
};

// An analysis with its findings, which are worked out once and on demand. Where no flag chose the steps, those about
// speed are means over the run.
class DiagnosedAnalysis : public Analysis {
 public:
  explicit DiagnosedAnalysis(const Selection& selection, size_t threads = 1) : Analysis(selection), threads_(threads) {}

  const Diagnosis& diagnosis() const;

  // The steps that those means are over. Empty if the chosen steps are all that is analysed.
  const std::vector<WeightedStep>& sample() const;

  // Calls `visit` with each one's place in the sample and its own analysis, on several threads.
  void ForEachSampled(const std::function<void(size_t, const Analysis&)>& visit) const;

  size_t threads() const { return threads_; }

 private:
  struct KeptStep {
    explicit KeptStep(Selection chosen) : selection(std::move(chosen)), analysis(selection) {}

    Selection selection;
    Analysis analysis;
  };

  // The analysis of a step of the sample, or null if there is none at hand.
  const Analysis* Kept(size_t row) const;
  std::vector<const Analysis*> Pilots() const;

  size_t threads_;
  mutable std::map<size_t, KeptStep> kept_;
  mutable std::optional<std::vector<WeightedStep>> sample_;
  mutable std::optional<Diagnosis> diagnosis_;
};

// The findings about the speed of the chosen steps alone.
Findings SpeedFindings(const Analysis& analysis);

}  // namespace tracegraph
