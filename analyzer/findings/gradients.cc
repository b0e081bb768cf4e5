#include "analyzer/findings/gradients.h"

#include <set>
#include <tuple>

#include "analyzer/analysis/module_costs.h"

namespace tracegraph {

std::vector<std::string> GradientKeys(const RuleInput& c, const std::function<bool(const Gradient&)>& wanted) {
  std::set<std::tuple<size_t, std::string_view, std::string>> found;  // Sorted by position in a rank's list.
  for (const Scope& scope : c.analysis.selection().scopes) {
    const std::vector<const Gradient*> gradients = GradientsOf(scope);
    for (size_t i = 0; i < gradients.size(); ++i) {
      const Gradient& each = *gradients[i];
      if (!wanted(each)) continue;
      found.emplace(
          i, each.root,
          each.model.empty() ? QualifiedKey(scope.trace(), each.root, each.key) : each.model + "." + each.key);
    }
  }
  std::vector<std::string> keys;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const auto& [place, root, key] : found) {
    if (seen.emplace(root, key).second) keys.emplace_back(key);
  }
  return keys;
}

std::vector<std::string> KeysIn(const RuleInput& c, GradientState state) {
  // A rank's shard may be all zeros while the parameter as a whole is trained.
  std::set<std::pair<std::string_view, std::string_view>> trained;
  for (const Scope& scope :
       state == GradientState::kZero ? std::span(c.analysis.selection().scopes) : std::span<const Scope>()) {
    for (const Gradient* each : GradientsOf(scope)) {
      if (each->state == GradientState::kPresent) trained.emplace(each->root, each->key);
    }
  }
  return GradientKeys(c, [&](const Gradient& each) {
    // A bias cancels in a difference of outputs, as in a Wasserstein loss, or before a softmax or a norm.
    const std::string weight =
        each.key.ends_with("bias") ? each.key.substr(0, each.key.rfind("bias")) + "weight" : each.key;
    return !each.input && each.state == state && !trained.contains({each.root, each.key}) &&
           !trained.contains({each.root, weight});
  });
}

std::string ParametersHave(const std::vector<std::string>& keys) {
  return Counted(std::ssize(keys), "parameter has", "parameters have");
}

NonFiniteSource FirstNonFinite(const RuleInput& c) {
  NonFiniteSource first;
  std::tuple<bool, size_t, std::string_view> first_place;
  for (const Scope& scope : c.analysis.selection().scopes) {
    for (const TensorId id : scope.trace().tensors.ids()) {
      const Tensor& tensor = scope.trace().tensors[id];
      if (!tensor.statistics || tensor.statistics->nans + tensor.statistics->infinities == 0) continue;
      const PathId path = scope.PathOf(tensor.origin);
      const std::tuple place(tensor.statistics->nans == 0, id.index(), std::string_view(tensor.name));
      if (!path || (first.tensor != nullptr && first_place <= place)) continue;
      first = {&tensor, path, c.analysis.phases()[path]};
      first_place = place;
    }
  }
  return first;
}

bool IsOrdinaryOverflow(const RuleInput& c) {
  const std::vector<std::string> scaled = GradientKeys(c, [](const Gradient& each) {
    return !each.input && each.state == GradientState::kNonFinite && each.loss_scale > 1;
  });
  if (scaled.empty() || scaled.size() < KeysIn(c, GradientState::kNonFinite).size()) return false;
  const NonFiniteSource source = FirstNonFinite(c);
  return !source.is_nan() || source.phase == Phase::kBackward || source.phase == Phase::kOptimizer;
}

}  // namespace tracegraph
