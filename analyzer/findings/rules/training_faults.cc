// Parameters that get sound gradients and are still trained wrongly.

#include "analyzer/findings/gradients.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

Findings FindTrainingFaults(const RuleInput& c) {
  const auto keys_with = [&c](TrainingFault fault) {
    return GradientKeys(c, [fault](const Gradient& each) { return each.fault == fault; });
  };
  Findings findings;
  const auto add = [&findings](std::string_view code, TrainingFault fault, size_t count, std::string message,
                               const char* advice) {
    findings.push_back({.code = code,
                        .message = std::move(message),
                        .advice = advice,
                        .query = {.kind = "gradients", .select = std::string(schema::NameOf(fault))},
                        .evidence = {{"count", static_cast<int64_t>(count)}}});
  };
  if (const auto keys = keys_with(TrainingFault::kReplaced); !keys.empty()) {
    add("stale_optimizer", TrainingFault::kReplaced, keys.size(),
        fmt::format("The optimizer holds parameters that the model no longer has. The new ones are never trained: {}",
                    ListOf(keys)),
        "Make the optimizer after the last change to the model's layers");
  }
  if (const auto keys = keys_with(TrainingFault::kNotInOptimizer); !keys.empty()) {
    add("not_in_optimizer", TrainingFault::kNotInOptimizer, keys.size(),
        fmt::format("{} a gradient and no optimizer, and so never change{}: {}", ParametersHave(keys),
                    keys.size() == 1 ? "s" : "", ListOf(keys)),
        "Give them to the optimizer. If they are meant to be frozen, set requires_grad=False, which also saves their "
        "gradients' time and memory");
  }
  if (const auto keys = keys_with(TrainingFault::kNeverCleared); !keys.empty()) {
    add("no_zero_grad", TrainingFault::kNeverCleared, keys.size(),
        fmt::format("Gradients are never cleared, so each step applies the sum of all so far, for {}: {}",
                    Counted(std::ssize(keys), "parameter"), ListOf(keys)),
        "Call optimizer.zero_grad() after each optimizer.step()");
  }
  return findings;
}

}  // namespace

Rule TrainingFaultsRule() {
  return {.find = FindTrainingFaults,
          .category = Category::kFault,
          .basis = Basis::kProfile,
          .needs = {Evidence::kGradients}};
}

}  // namespace tracegraph
