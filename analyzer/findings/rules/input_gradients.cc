// Finds gradients that are computed for input data, which nothing needs.

#include "analyzer/findings/gradients.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

Findings FindInputGradients(const RuleInput& c) {
  const std::vector<std::string> keys = GradientKeys(c, [](const Gradient& each) { return each.input; });
  if (keys.empty()) return {};
  return {{.code = "input_gradients",
           .message = fmt::format("Gradients are computed for {} that no optimizer has: {}",
                                  Counted(std::ssize(keys), "tensor"), ListOf(keys)),
           .advice = "Unless you use them, as for a gradient penalty, do not set requires_grad on data",
           .query = {.kind = "dataflow", .select = "backward"},
           .evidence = {{"count", std::ssize(keys)}}}};
}

}  // namespace

Rule InputGradientsRule() {
  return {.find = FindInputGradients,
          .category = Category::kWaste,
          .basis = Basis::kProfile,
          .needs = {Evidence::kGradients}};
}

}  // namespace tracegraph
