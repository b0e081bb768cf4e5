// Finds operations that compute in float64.

#include "analyzer/findings/rule.h"
#include "analyzer/trace/operands.h"

namespace tracegraph {
namespace {

// Scalars are ignored: they are often float64, and cost nothing.
bool IsFloat64Work(const Operator& op) {
  if (op.phase == Phase::kDataLoader) return false;
  if (const Operation* operation = op.operation)
    return operation->shape && ElementsOf(*operation->shape) > 1 && CommonDtypeName(operation->dtype) == "float64";
  // PyTorch's profiler records no outputs, so use the dtype of the first input.
  if (!op.operands || op.operands->empty()) return false;
  return op.operands->front().dtype == "float64" && ElementsOf(op.operands->front().shape) > 1;
}

Findings FindFloat64Work(const RankInput& c) {
  const Trace& trace = c.trace();
  if (trace.operations.empty() && trace.attributes.empty()) return {};
  Stats work;
  PathTally forward;
  PathTally all;
  for (const Operator& op : c.dataflow().operators) {
    if (!IsFloat64Work(op)) continue;
    work.Add(op.duration_ns.value_or(0));
    all.Add(op.path, 1);
    // Casts get no weight in naming the span: they may run outside the float64 layer, and outnumber its own operations.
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
       .evidence = {{"count", work.count}, {"total_ns", work.total}},
       .weight = static_cast<double>(work.count)}};
}

}  // namespace

Rule Float64WorkRule() { return {.find = FindFloat64Work, .category = Category::kWaste, .basis = Basis::kEvents}; }

}  // namespace tracegraph
