// Parameters that are trained get no gradient.

#include "analyzer/findings/gradients.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

Findings FindMissingGradients(const RuleInput& c) {
  const std::vector<std::string> keys = KeysIn(c, GradientState::kMissing);
  if (keys.empty()) return {};
  return {{.code = "missing_gradients",
           .message = fmt::format("{} no gradient{}: {}", ParametersHave(keys), c.When(), ListOf(keys)),
           .advice = "The loss does not depend on them: they are unused, or detach(), no_grad or .item() cuts the "
                     "graph. If that is meant, freeze them",
           .query = {.kind = "gradients", .select = "missing"},
           .evidence = {{"count", std::ssize(keys)}}}};
}

}  // namespace

Rule MissingGradientsRule() {
  return {.find = FindMissingGradients,
          .category = Category::kFault,
          .basis = Basis::kProfile,
          .needs = {Evidence::kGradients}};
}

}  // namespace tracegraph
