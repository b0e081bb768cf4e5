// How much of the GPU's peak the chosen steps use.
#pragma once

#include <optional>

#include "analyzer/analysis/analysis.h"
#include "analyzer/base/fields.h"

namespace tracegraph {

struct Efficiency {
  std::optional<int64_t> flops;
  std::optional<double> mfu;
  std::optional<double> covered_share;
  bool over_peak = false;
};
void Declare(FieldList<Efficiency>& f);

Efficiency EfficiencyOf(const Analysis& analysis);

// To four places.
double RoundedShare(double share);

}  // namespace tracegraph
