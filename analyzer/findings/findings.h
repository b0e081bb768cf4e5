// Runs every rule whose evidence is there.
#pragma once

#include <vector>

#include "analyzer/findings/finding.h"

namespace tracegraph {

struct Diagnosis {
  std::vector<Gap> gaps;
  Coverage coverage;
  Findings findings;  // Faults, then gains in time from the largest down, then waste, then warnings.
};

Diagnosis Diagnose(const Analysis& analysis);

}  // namespace tracegraph
