// Work in float64, and casts that are made again and again.
#include <map>

#include "analyzer/analysis/checkpoint_match.h"
#include "analyzer/findings/finding.h"

namespace tracegraph {
namespace {

constexpr int64_t kFewestRepeats = 3;

// Scalars are often float64, and cost nothing.
bool IsFloat64Work(const Trace& trace, const Operator& op) {
  if (op.phase == Phase::kDataLoader) return false;
  if (const Operation* operation = op.operation)
    return operation->shape && ElementsOf(*operation->shape) > 1 && CommonDtypeName(operation->dtype) == "float64";
  // PyTorch's profiler gives the inputs' types and sizes. The first is the one that counts.
  const std::string_view dtypes = DtypesOf(trace, trace.spans[op.span]);
  const std::string_view first = std::string_view(op.input_shapes).substr(0, op.input_shapes.find(']'));
  return dtypes.substr(0, dtypes.find(',')).find("\"double\"") != std::string_view::npos &&
         first.find_first_of("023456789") != std::string_view::npos;
}

}  // namespace

Findings FindFloat64Work(const RuleInput& c) {
  if (c.analysis.selection().scopes.empty()) return {};
  const Trace& trace = c.analysis.selection().scopes.front().trace();
  if (trace.operations.empty() && trace.attributes.empty()) return {};
  Stats work;
  PathTally forward;
  PathTally all;
  for (const Operator& op : c.analysis.dataflow().operators) {
    if (!IsFloat64Work(trace, op)) continue;
    work.Add(op.duration_ns.value_or(0));
    all.Add(op.path, 1);
    // A layer's casts may be made outside it, and they are more than its own operations.
    if (c.analysis.phases()[op.path] == Phase::kForward) forward.Add(op.path, op.name.ends_with("_to_copy") ? 0 : 1);
  }
  if (work.count == 0) return {};
  const PathId path = forward.Heaviest(c.paths()) ? forward.Heaviest(c.paths()) : all.Heaviest(c.paths());
  return {
      {.code = "float64_work",
       .path = path,
       .message = fmt::format("{} in float64, such as {}", Counted(work.count, "operation works", "operations work"),
                              Where(c.paths(), path)),
       .advice =
           "Most GPUs do float64 many times slower, and it doubles the memory. It often comes in with a NumPy array",
       .query = {.kind = "ops", .select = SelectText(c.paths(), path)},
       .evidence = {{"count", work.count}, {"total_ns", work.total}}}};
}

Findings FindRepeatedCasts(const RuleInput& c) {
  struct Casts {
    int64_t time = 0;  // How many, for `Largest`.
    PathId path;
  };
  const Trace& trace = c.analysis.selection().scopes.front().trace();
  std::map<std::pair<TensorId, std::string_view>, Casts> casts;
  for (const Operator& op : c.analysis.dataflow().operators) {
    const Operation* operation = op.operation;
    if (operation == nullptr || operation->inputs.empty() || !operation->inputs.front().tensor || !operation->shape)
      continue;
    const Tensor& input = trace.tensors[operation->inputs.front().tensor];
    const bool named =
        op.name.ends_with("_to_copy") || op.name == "cast" || op.name == "to_dtype" || op.name == "convert";
    if (!named || input.dtype == operation->dtype || ElementsOf(input.shape) <= 1) continue;
    Casts& same = casts[{operation->inputs.front().tensor, operation->dtype}];
    same = {same.time + 1, op.path};
  }
  const auto repeated = Largest(casts, casts.size(), kFewestRepeats);
  if (repeated.empty()) return {};
  const auto& [key, most] = *repeated.front();
  const Tensor& tensor = trace.tensors[key.first];
  return {{.code = "repeated_casts",
           .path = most.path,
           .message = fmt::format("One {} tensor of shape {} is cast to {} {} times, last {}{}",
                                  Shorten(tensor.dtype, 20), Shorten(ShapeText(tensor.shape), 40),
                                  Shorten(key.second, 20), most.time, Where(c.paths(), most.path),
                                  repeated.size() > 1 ? fmt::format("; likewise {} more", repeated.size() - 1) : ""),
           .advice = "Cast it once and keep the result, or keep it in the type that it is used in",
           .query = {.kind = "ops", .select = SelectText(c.paths(), most.path)},
           .evidence = {{"tensors", std::ssize(repeated)}, {"most_casts", most.time}}}};
}

}  // namespace tracegraph
