// Helpers for the gradient rules. They look at all ranks together, since a bad gradient on one rank spreads to the
// others.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analyzer/findings/rule.h"

namespace tracegraph {

// The distinct keys of the gradients that `wanted` accepts, in the order in which a rank records them.
std::vector<std::string> GradientKeys(const RuleInput& c, const std::function<bool(const Gradient&)>& wanted);

// The keys of the parameters whose gradient is in `state`.
std::vector<std::string> KeysIn(const RuleInput& c, GradientState state);

// For example "2 parameters have".
std::string ParametersHave(const std::vector<std::string>& keys);

struct NonFiniteSource {
  bool is_nan() const { return tensor != nullptr && tensor->statistics && tensor->statistics->nans > 0; }

  const Tensor* tensor = nullptr;  // Null if all tensors are finite.
  PathId path;
  Phase phase{};
};

// The earliest non-finite tensor on any rank. Masks hold infinities on purpose, so a NaN is preferred to an earlier
// infinity.
NonFiniteSource FirstNonFinite(const RuleInput& c);

// Whether the non-finite gradients come from normal loss scaling: the scale is raised until gradients overflow, and the
// scaler then skips the step.
bool IsOrdinaryOverflow(const RuleInput& c);

}  // namespace tracegraph
