// A gradient or a tensor holds a NaN or an infinity.

#include "analyzer/findings/gradients.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

Findings FindNonFiniteValues(const RuleInput& c) {
  const std::vector<std::string> keys = KeysIn(c, GradientState::kNonFinite);
  const NonFiniteSource source = FirstNonFinite(c);
  const bool nan = source.is_nan();
  // If there are gradients and all are finite, the program has handled the non-finite value.
  const bool trains = !GradientKeys(c, [](const Gradient& each) { return !each.input; }).empty();
  if ((keys.empty() && (trains || !nan)) || IsOrdinaryOverflow(c)) return {};

  Finding finding{
      .code = "non_finite_gradients",
      .path = source.path,
      .message = fmt::format("{} a gradient that is not finite{}: {}", ParametersHave(keys), c.When(), ListOf(keys)),
      .advice =
          "Look for a division by zero, a logarithm or root of zero, or an overflow in low precision. "
          "Clipping spreads one NaN to every parameter",
      .query = {.kind = "gradients", .select = "non_finite"},
      .evidence = {{"count", std::ssize(keys)}}};
  if (source.tensor == nullptr) return {finding};
  const std::string what = nan ? "NaN" : "infinity";
  std::string first = fmt::format("The first {} is in the output of {} {}", what, Quote(source.tensor->name),
                                  Where(c.paths(), source.path));
  if (source.tensor->category == "parameter") {
    first = fmt::format("{} was not finite before this step began", Quote(source.tensor->name));
    finding.advice = "It began in an earlier step: find that with --step. " + finding.advice;
  } else if (source.phase == Phase::kBackward) {
    first += ", in the backward pass";
  }
  finding.evidence.emplace_back("first_tensor", source.tensor->name);
  if (keys.empty()) {
    finding.code = "non_finite_values";
    finding.query = {.kind = "tensors", .sort = "nans"};
  }
  finding.message = keys.empty() ? first + c.When() : finding.message + ". " + first;
  return {finding};
}

}  // namespace

Rule NonFiniteValuesRule() {
  return {.find = FindNonFiniteValues, .category = Category::kFault, .basis = Basis::kProfile};
}

}  // namespace tracegraph
