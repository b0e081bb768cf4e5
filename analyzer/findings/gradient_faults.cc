// Gradients that are missing, zero or not finite, and those that nobody needs.
#include <set>

#include "analyzer/analysis/module_costs.h"
#include "analyzer/findings/finding.h"

namespace tracegraph {
namespace {

// Over all ranks, each key once.
template <typename Wanted>
std::vector<std::string> Keys(const RuleInput& c, Wanted wanted) {
  std::vector<std::string> keys;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const Scope& scope : c.analysis.selection().scopes) {
    for (const Gradient* gradient : GradientsOf(scope)) {
      if (wanted(*gradient) && seen.emplace(gradient->root, gradient->key).second) keys.push_back(gradient->key);
    }
  }
  return keys;
}

std::vector<std::string> KeysIn(const RuleInput& c, GradientState state) {
  return Keys(c, [state](const Gradient& gradient) { return !gradient.input && gradient.state == state; });
}

std::string Have(const std::vector<std::string>& keys) {
  return Counted(std::ssize(keys), "parameter has", "parameters have");
}

struct Source {
  const Tensor* tensor = nullptr;
  PathId path;
  Phase phase{};
};

// Masks are infinite on purpose, so the first NaN comes before any infinity.
Source FirstNonFinite(const RuleInput& c) {
  Source infinite;
  for (const Scope& scope : c.analysis.selection().scopes) {
    for (const Tensor& tensor : scope.trace().tensors) {
      if (!tensor.statistics || tensor.statistics->nans + tensor.statistics->infinities == 0) continue;
      const PathId path = scope.PathOf(tensor.origin);
      if (!path) continue;
      const Source source{&tensor, path, c.analysis.phases()[path]};
      if (tensor.statistics->nans > 0) return source;
      if (infinite.tensor == nullptr) infinite = source;
    }
  }
  return infinite;
}

// A loss scale is raised until gradients overflow, and the scaler then skips the step.
bool IsOrdinaryOverflow(const RuleInput& c) {
  const std::vector<std::string> scaled = Keys(c, [](const Gradient& each) {
    return !each.input && each.state == GradientState::kNonFinite && each.loss_scale > 1;
  });
  if (scaled.empty() || scaled.size() < KeysIn(c, GradientState::kNonFinite).size()) return false;
  const Source source = FirstNonFinite(c);
  return source.tensor == nullptr || !source.tensor->statistics || source.tensor->statistics->nans == 0 ||
         source.phase == Phase::kBackward || source.phase == Phase::kOptimizer;
}

}  // namespace

Findings FindNonFiniteValues(const RuleInput& c) {
  const std::vector<std::string> keys = KeysIn(c, GradientState::kNonFinite);
  const Source source = FirstNonFinite(c);
  const bool nan = source.tensor != nullptr && source.tensor->statistics && source.tensor->statistics->nans > 0;
  // Where there are gradients and all are finite, the program has dealt with the value.
  const bool trains = !Keys(c, [](const Gradient& each) { return !each.input; }).empty();
  if ((keys.empty() && (trains || !nan)) || IsOrdinaryOverflow(c)) return {};

  Finding finding{.code = "non_finite_gradients",
                  .path = source.path,
                  .message = fmt::format("{} a gradient that is not finite{}: {}", Have(keys), c.When(), ListOf(keys)),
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
    first = fmt::format("{} was not finite before this update began", Quote(source.tensor->name));
    finding.advice = "It began in an earlier update: find that with --update. " + finding.advice;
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

Findings FindScaleOverflow(const RuleInput& c) {
  if (!IsOrdinaryOverflow(c)) return {};
  return {{.code = "loss_scale_overflow",
           .message = fmt::format("Scaled gradients overflowed{}, so the scaler skipped the step", c.When()),
           .advice = "That is normal now and then, and early on. Choose another update to see the norms",
           .query = {.kind = "gradients", .select = "non_finite"}}};
}

Findings FindMissingGradients(const RuleInput& c) {
  const std::vector<std::string> keys = KeysIn(c, GradientState::kMissing);
  if (keys.empty()) return {};
  return {{.code = "missing_gradients",
           .message = fmt::format("{} no gradient{}: {}", Have(keys), c.When(), ListOf(keys)),
           .advice = "The loss does not depend on them: they are unused, or detach(), no_grad or .item() cuts the "
                     "graph. If that is meant, freeze them",
           .query = {.kind = "gradients", .select = "missing"},
           .evidence = {{"count", std::ssize(keys)}}}};
}

Findings FindZeroGradients(const RuleInput& c) {
  const std::vector<std::string> keys = KeysIn(c, GradientState::kZero);
  if (keys.empty()) return {};
  Finding finding{
      .code = "zero_gradients",
      .message = fmt::format("{} a gradient of exactly zero{}: {}", Have(keys), c.When(), ListOf(keys)),
      .advice =
          "Look for an activation that is off for the whole batch, a factor of zero, or underflow in low precision",
      .query = {.kind = "gradients", .select = "zero"},
      .evidence = {{"count", std::ssize(keys)}}};
  // An operation that makes nothing but zeros from an input that is not all zeros.
  const Trace& trace = c.analysis.selection().scopes.front().trace();
  const auto zeros = [&trace](const TensorUse& use) -> std::optional<bool> {
    const std::optional<Statistics> seen = use.tensor ? trace.tensors[use.tensor].statistics : std::nullopt;
    return seen ? std::optional(seen->min == 0 && seen->max == 0) : std::nullopt;
  };
  for (const Operator& op : c.analysis.dataflow().operators) {
    const Operation* operation = op.operation;
    if (operation == nullptr || !operation->seq || operation->inputs.empty() || operation->outputs.empty()) continue;
    if (zeros(operation->outputs.front()) != true || zeros(operation->inputs.front()) == true) continue;
    finding.path = op.path;
    finding.message += fmt::format(". {} {} gives only zeros", Quote(op.name), Where(c.paths(), op.path));
    break;
  }
  return {finding};
}

Findings FindInputGradients(const RuleInput& c) {
  const std::vector<std::string> keys = Keys(c, [](const Gradient& each) { return each.input; });
  if (keys.empty()) return {};
  return {{.code = "input_gradients",
           .message = fmt::format("Gradients are computed for {} that no optimizer has: {}",
                                  Counted(std::ssize(keys), "tensor"), ListOf(keys)),
           .advice = "Unless you use them, as for a gradient penalty, do not set requires_grad on data",
           .query = {.kind = "dataflow", .select = "backward"},
           .evidence = {{"count", std::ssize(keys)}}}};
}

}  // namespace tracegraph
