// Runs every rule whose evidence is available.
#pragma once

#include <vector>

#include "analyzer/findings/finding.h"

namespace tracegraph {

struct Diagnosis {
  std::vector<Gap> gaps;
  Coverage coverage;
  Findings findings;  // Faults first, then speed findings by decreasing gain, then waste, then warnings.
};

// An analysis with its findings, which are worked out once and on demand.
class DiagnosedAnalysis : public Analysis {
 public:
  using Analysis::Analysis;

  const Diagnosis& diagnosis() const;

 private:
  mutable std::optional<Diagnosis> diagnosis_;
};

}  // namespace tracegraph
