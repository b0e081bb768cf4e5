// The gradients overflowed under a loss scale, so this step says nothing of their norms.

#include "analyzer/findings/gradients.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

Findings FindScaleOverflow(const RuleInput& c) {
  if (!IsOrdinaryOverflow(c)) return {};
  return {{.code = "loss_scale_overflow",
           .message = fmt::format("Scaled gradients overflowed{}, so the scaler skipped the step", c.When()),
           .advice = "That is normal now and then, and early on. Choose another step to see the norms",
           .query = {.kind = "gradients", .select = "non_finite"}}};
}

}  // namespace

Rule ScaleOverflowRule() {
  return {.find = FindScaleOverflow,
          .category = Category::kWarning,
          .basis = Basis::kProfile,
          .needs = {Evidence::kGradients}};
}

}  // namespace tracegraph
