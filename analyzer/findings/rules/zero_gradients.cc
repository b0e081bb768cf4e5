// Parameters get a gradient of exactly zero.
#include <optional>

#include "analyzer/findings/gradients.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

// The first operation that makes nothing but zeros from an input that is not all zeros.
OperatorId FirstToGiveZeros(const Trace& trace, const Dataflow& flow) {
  const auto zeros = [&trace](const TensorUse& use) -> std::optional<bool> {
    const std::optional<Statistics> seen = use.tensor ? trace.tensors[use.tensor].statistics : std::nullopt;
    return seen ? std::optional(seen->min == 0 && seen->max == 0) : std::nullopt;
  };
  for (const OperatorId id : flow.operators.ids()) {
    const Operation* operation = flow.operators[id].operation;
    if (operation == nullptr || !operation->seq || operation->inputs.empty() || operation->outputs.empty()) continue;
    if (zeros(operation->outputs.front()) == true && zeros(operation->inputs.front()) != true) return id;
  }
  return {};
}

Findings FindZeroGradients(const RuleInput& c) {
  const std::vector<std::string> keys = KeysIn(c, GradientState::kZero);
  if (keys.empty()) return {};
  Finding finding{
      .code = "zero_gradients",
      .message = fmt::format("{} a gradient of exactly zero{}: {}", ParametersHave(keys), c.When(), ListOf(keys)),
      .advice =
          "Look for an activation that is off for the whole batch, a factor of zero, or underflow in low precision",
      .query = {.kind = "gradients", .select = "zero"},
      .evidence = {{"count", std::ssize(keys)}}};
  OperatorId earliest;
  const Operator* cause = nullptr;
  for (const Scope& scope : c.analysis.selection().scopes) {
    const Dataflow& flow = c.analysis.DataflowOf(scope);
    const OperatorId id = FirstToGiveZeros(scope.trace(), flow);
    if (!id || (cause != nullptr && std::pair(earliest, cause->name) <= std::pair(id, flow.operators[id].name)))
      continue;
    earliest = id;
    cause = &flow.operators[id];
  }
  if (cause == nullptr) return {finding};
  finding.path = cause->path;
  finding.message += fmt::format(". {} {} gives only zeros", Quote(cause->name), Where(c.paths(), cause->path));
  return {finding};
}

}  // namespace

Rule ZeroGradientsRule() {
  return {.find = FindZeroGradients,
          .category = Category::kFault,
          .basis = Basis::kProfile,
          .needs = {Evidence::kGradients}};
}

}  // namespace tracegraph
