// One tensor is cast to the same type again and again.
#include <map>

#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

constexpr int64_t kFewestCasts = 3;  // Two casts are normal: one in the forward pass, and one in the backward pass.

Findings FindRepeatedCasts(const RankInput& c) {
  struct Casts {
    int64_t count = 0;
    PathId path;
    StackId stack;
  };
  const Trace& trace = c.trace();
  std::map<std::pair<TensorId, std::string_view>, Casts> casts;
  for (const Operator& op : c.dataflow().operators) {
    const Operation* operation = op.operation;
    if (operation == nullptr || operation->inputs.empty() || !operation->inputs.front().tensor || !operation->shape)
      continue;
    const Tensor& input = trace.tensors[operation->inputs.front().tensor];
    const bool named =
        op.name.ends_with("_to_copy") || op.name == "cast" || op.name == "to_dtype" || op.name == "convert";
    if (!named || operation->autocast || input.dtype == operation->dtype || ElementsOf(input.shape) <= 1) continue;
    Casts& same = casts[{operation->inputs.front().tensor, operation->dtype}];
    same = {same.count + 1, op.path, operation->stack};
  }
  std::erase_if(casts, [](const auto& entry) { return entry.second.count < kFewestCasts; });
  if (casts.empty()) return {};
  const auto& [key, most] = *std::ranges::max_element(casts, {}, [](const auto& entry) { return entry.second.count; });
  const Tensor& tensor = trace.tensors[key.first];
  return {{.code = "repeated_casts",
           .path = most.path,
           .source = c.scope().index().sources().SourceOf(c.scope().index().sources().Of(most.stack)),
           .message = fmt::format("One {} tensor of shape {} is cast to {} {} times, last {}{}",
                                  Shorten(tensor.dtype, 20), Shorten(ShapeText(tensor.shape), 40),
                                  Shorten(key.second, 20), most.count, Where(c.paths(), most.path),
                                  casts.size() > 1 ? fmt::format("; likewise {} more", casts.size() - 1) : ""),
           .advice = "Cast it once and keep the result, or keep it in the type that it is used in",
           .query = {.kind = "ops", .select = SelectText(c.paths(), most.path)},
           .evidence = {{"tensors", std::ssize(casts)}, {"most_casts", most.count}},
           .weight = static_cast<double>(most.count)}};
}

}  // namespace

Rule RepeatedCastsRule() {
  return {
      .find = FindRepeatedCasts, .category = Category::kWaste, .basis = Basis::kEvents, .needs = {Evidence::kTensors}};
}

}  // namespace tracegraph
