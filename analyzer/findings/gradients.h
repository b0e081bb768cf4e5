// What the rules about gradients share. They see all ranks together, since a fault on one reaches the others.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analyzer/findings/rule.h"

namespace tracegraph {

// Each key once, in the order in which a rank records them.
std::vector<std::string> GradientKeys(const RuleInput& c, const std::function<bool(const Gradient&)>& wanted);

// The same for the parameters whose gradient has that state.
std::vector<std::string> KeysIn(const RuleInput& c, GradientState state);

// "2 parameters have"
std::string ParametersHave(const std::vector<std::string>& keys);

struct NonFiniteSource {
  bool is_nan() const { return tensor != nullptr && tensor->statistics && tensor->statistics->nans > 0; }

  const Tensor* tensor = nullptr;  // Null if all are finite.
  PathId path;
  Phase phase{};
};

// The earliest on any rank. Masks are infinite on purpose, so the first NaN comes before any infinity.
NonFiniteSource FirstNonFinite(const RuleInput& c);

// A loss scale is raised until gradients overflow, and the scaler then skips the step.
bool IsOrdinaryOverflow(const RuleInput& c);

}  // namespace tracegraph
