// The few fixes that gain most together, in the best order.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analyzer/analysis/forecast/forecaster.h"

namespace tracegraph {

struct PlanStep {
  Fix fix{};
  std::string limit;  // What takes most of the step after it.
  Nanos predicted_ns = 0;
  std::optional<Nanos> predicted_low_ns;  // Only the last has a range.
  std::optional<Nanos> predicted_high_ns;
};
using Plan = std::vector<PlanStep>;

// Each fix is the one that gains most on top of those before it, in the pilots together. The times are not yet set.
Plan ChoosePlan(std::span<const Analysis* const> pilots);

struct PlanTimes {
  double weight = 0;         // 0 if the step cannot be replayed.
  std::vector<Nanos> times;  // After each fix, and then the two ends of the last.
};
PlanTimes TimesOfPlan(const Analysis& step, const Plan& plan, double weight);

void SetPlanTimes(std::span<const PlanTimes> steps, Plan& plan);

}  // namespace tracegraph
