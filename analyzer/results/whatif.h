// What the chosen steps would take with some spans or kernels scaled, or some findings fixed.
#pragma once

#include <string>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/findings/findings.h"
#include "analyzer/results/document.h"

namespace tracegraph {

// Multiplies the host time within the spans that `text` picks, and the time of the kernels whose name it picks.
struct Scaling {
  std::string text;
  double factor = 1;
};

// A fix is a finding's id, or a code for all findings that have it. Fails if a scaling or a fix picks nothing. Where
// the evidence is too thin, the document has a gap and no prediction.
absl::StatusOr<Json> WhatIf(const DiagnosedAnalysis& analysis, const std::vector<Scaling>& scalings,
                            const std::vector<std::string>& fixes);

}  // namespace tracegraph
