// Forecasts the chosen steps' time with some spans or kernels scaled, or some findings fixed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/findings/findings.h"
#include "analyzer/results/document.h"
#include "analyzer/results/queries/table.h"
#include "analyzer/results/scaling.h"

namespace tracegraph {

struct AppliedFix {
  std::string id;
  std::string_view assumes;
  Nanos gain_ns = 0;
};
void Declare(FieldList<AppliedFix>& f);

struct TriedFix {
  Fix fix{};
  bool applies = false;
  std::optional<std::string> note;
};
void Declare(FieldList<TriedFix>& f);

// A fix is a finding's id, or a code for all findings that have it.
struct WhatIfRequest {
  std::vector<Scaling> scalings;
  std::vector<std::string> fixes;
  std::vector<Fix> tries;
};

struct Forecast {
  bool simulated = false;
  ChosenSteps steps;
  std::vector<Scaling> scales;
  std::vector<AppliedFix> fixes;
  std::optional<Nanos> baseline_ns;
  std::optional<Nanos> predicted_ns;
  std::optional<Nanos> predicted_low_ns;
  std::optional<Nanos> predicted_high_ns;
  std::optional<Nanos> gain_ns;
  std::vector<TriedFix> tries;
  std::optional<std::string> limit;
  Page bottlenecks;
  std::vector<std::string_view> not_modelled;
  std::vector<Gap> gaps;
  int64_t mean_of = 0;
};
void Declare(FieldList<Forecast>& f);

// Fails if a scaling or a fix picks nothing. Where the evidence is too thin, the forecast has a gap and no prediction.
absl::StatusOr<Forecast> WhatIf(const DiagnosedAnalysis& analysis, const WhatIfRequest& request);

}  // namespace tracegraph
