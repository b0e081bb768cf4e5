// The kinds `ops` and `dataflow`.
#include <map>
#include <tuple>

#include "analyzer/base/stats.h"
#include "analyzer/results/queries/kinds.h"

namespace tracegraph {
namespace {

struct OperationRow {
  std::string_view name;
  std::optional<Shape> shape;
  std::string_view dtype;
  std::string input_shapes;
  int64_t count = 0;
  Stats time;
  std::optional<Nanos> kernel_ns;
};

void Declare(FieldList<OperationRow>& f) {
  using Row = OperationRow;
  f.Add("name", &Row::name, "The operator.", kShown);
  f.Add("count", &Row::count, "How often it ran with these shapes and types.", kShownSum);
  f.Add(
      "total_ns", [](const Row& row) { return If(row.time.count > 0, row.time.total); }, kNs,
      "Its host time, with the operators that it calls.", kShownSum);
  f.Add("avg_ns", [](const Row& row) { return row.time.mean(); }, kNs, "The mean host time of one.", kShown);
  f.Add("min_ns", [](const Row& row) { return row.time.min; }, kNs, "The shortest host time.");
  f.Add("max_ns", [](const Row& row) { return row.time.max; }, kNs, "The longest host time.", kShown);
  f.Add("kernel_ns", &Row::kernel_ns, kNs,
        "Time of the kernels that it launched, with those of the operators that it calls. From probes, null unless the "
        "probed step could be joined to the timed one.",
        kShownIfAny);
  f.Add(
      "shapes",
      [](const Row& row) { return If(!row.input_shapes.empty(), ShapesOf(ParseOperands(row.input_shapes, ""))); },
      kShapesMeaning, kAdded);
  f.Add(
      "input_shapes", [](const Row& row) { return NonEmpty(row.input_shapes); }, "The shapes of its inputs, as text.",
      kShown);
  f.Add("shape", &Row::shape, "The shape of its first output, where a probe recorded that.");
  f.Add(
      "dtype", [](const Row& row) { return NonEmpty(row.dtype); },
      "From a probe, the type of its first output. From a profiler, the list of its inputs' types.");
}

using OperationGroups =
    std::map<std::tuple<std::string_view, std::optional<Shape>, std::string_view, std::string>, OperationRow>;

OperationRow& Count(OperationGroups& groups, const OperationRow& like, std::optional<Nanos> duration) {
  OperationRow& row = groups.try_emplace({like.name, like.shape, like.dtype, like.input_shapes}, like).first->second;
  ++row.count;
  if (duration) row.time.Add(*duration);
  return row;
}

// Adds a row for each operator span, including nested ones. Returns whether any is nested, in which case some time is
// counted in two rows.
bool AddOperatorSpans(const Analysis& analysis, const Scope& scope, const Selector& selector, OperationGroups& groups) {
  const Trace& trace = scope.trace();
  const Column<Span, Projection> projections = ProjectSpans(scope);
  Column<Span, bool> within_row(trace.spans.size(), false);  // The span or an ancestor has a row.
  bool nested = false;
  for (const SpanId id : scope.spans()) {
    const Span& span = trace.spans[id];
    const PathId path = scope.PlaceOf(id).path;
    within_row[id] = span.parent && within_row[span.parent];
    if (!IsOperatorSpan(trace, span) || !selector.PicksWithin(path)) continue;
    nested = nested || within_row[id];
    within_row[id] = true;
    OperationRow& row =
        Count(groups, {analysis.paths().Name(path), {}, DtypesOf(trace, span), std::string(SizesOf(trace, span))},
              span.time.length());
    if (trace.device_tracing) row.kernel_ns = SaturatingSum(row.kernel_ns.value_or(0), projections[id].work.kernel_ns);
  }
  return nested;
}

QueryRows<OperationRow, FromProbes> ListOperations(const QueryInput& input) {
  const DiagnosedAnalysis& analysis = input.analysis;
  const Selector& selector = input.selector;
  OperationGroups groups;
  bool nested = false;
  for (const Scope& scope : analysis.selection().scopes) {
    if (scope.trace().operations.empty()) {
      nested |= AddOperatorSpans(analysis, scope, selector, groups);
      continue;
    }
    std::map<const Operator*, Nanos> kernel_times;
    for (const OperatorWork& work : analysis.WorkOf(scope).operators) {
      if (work.probed != nullptr && work.kernels > 0) kernel_times.try_emplace(work.probed, work.kernel_ns);
    }
    for (const Operator& op : analysis.DataflowOf(scope).operators) {
      if (op.operation == nullptr || (!selector.PicksName(op.name) && !selector.PicksWithin(op.path))) continue;
      OperationRow& row =
          Count(groups, {op.name, op.operation->shape, op.operation->dtype, op.input_shapes}, op.duration_ns);
      if (const auto time = kernel_times.find(&op); time != kernel_times.end())
        row.kernel_ns = SaturatingSum(row.kernel_ns.value_or(0), time->second);
    }
  }
  std::vector<OperationRow> rows;
  rows.reserve(groups.size());
  for (auto& [key, row] : groups) rows.push_back(std::move(row));
  const bool none = rows.empty() && analysis.dataflow().operators.empty();
  return {std::move(rows),
          "total_ns",
          {analysis.probed_step()},
          GapIf(none, input.analysis, gap::kNoOperations, "no operations recorded"),
          {{"total_ns", nested ? kShownOverlapping : kShownSum}}};
}

struct OperatorRow {
  std::optional<std::vector<size_t>> Inputs() const {
    std::vector<size_t> ids;
    ids.reserve(op->inputs.size());
    for (const OperatorId input : op->inputs) ids.push_back(input.index());
    return If(has_inputs, ids);
  }

  std::vector<std::string> Reads() const {
    std::vector<std::string> names;
    names.reserve(op->reads.size());
    for (const TensorId tensor : op->reads) names.push_back(trace->tensors[tensor].name);
    return names;
  }

  OperatorId id;
  const Operator* op;
  const Trace* trace;
  const Paths* paths;
  bool has_inputs = false;
};

void Declare(FieldList<OperatorRow>& f) {
  using Row = OperatorRow;
  f.Add(
      "id", [](const Row& row) { return row.id.index(); }, "The operation's place in order of time, from 0.",
      kShownRising);
  f.Add("path", [](const Row& row) { return row.paths->Text(row.op->path); }, "Where it ran.", kShown);
  f.Add(
      "phase", [](const Row& row) { return If(row.op->phase != Phase::kUnknown, row.op->phase); },
      "The phase that it ran in.", kShown);
  f.Add("name", [](const Row& row) { return row.op->name; }, "The operator.", kShown);
  f.Add("inputs", &Row::Inputs, "The ids of the operations that fed it; null if the trace does not say.", kShown);
  f.Add("reads", &Row::Reads, "The parameters and other named tensors that it read.");
  f.Add(
      "forward_id", [](const Row& row) { return If(static_cast<bool>(row.op->forward), row.op->forward.index()); },
      "In the backward pass, the id of the operation whose gradient it computes.", kShownRising);
  f.Add("duration_ns", [](const Row& row) { return row.op->duration_ns; }, kNs, "Its host time.", kShownSum);
  f.Add(
      "input_shapes", [](const Row& row) { return NonEmpty(row.op->input_shapes); },
      "The shapes of its inputs, as text.");
  f.Add(
      "shape", [](const Row& row) { return MemberOf(row.op->operation, &Operation::shape); },
      "The shape of its first output, where a probe recorded that.");
}

struct DataflowExtra {
  int64_t rank = 0;
  FromProbes probes;
};

void Declare(FieldList<DataflowExtra>& f) {
  f.Add("rank", &DataflowExtra::rank, "The one rank that the rows are of: the first that has operations.");
  f.Include(&DataflowExtra::probes);
}

QueryRows<OperatorRow, DataflowExtra> ListDataflow(const QueryInput& input) {
  const Dataflow& flow = input.analysis.dataflow();
  const Scope* scope = input.analysis.dataflow_scope();
  std::vector<OperatorRow> rows;
  for (const OperatorId id : flow.operators.ids()) {
    if (Picks(input.selector, flow.operators[id]))
      rows.push_back({id, &flow.operators[id], &scope->trace(), &input.paths(), flow.has_inputs});
  }
  return {
      std::move(rows),
      "id",
      {scope != nullptr ? scope->trace().rank : input.analysis.lead().rank, {input.analysis.probed_step()}},
      GapIf(!flow.has_inputs, input.analysis, gap::kNoDataflow, "the trace does not say which operation fed which")};
}

}  // namespace

QueryKind OperationsKind() { return MakeKind("ops", "a framework operation, by name, shape and type", ListOperations); }

QueryKind DataflowKind() { return MakeKind("dataflow", "an operation, with those that fed it", ListDataflow); }

}  // namespace tracegraph
