// The kinds `ops` and `dataflow`.
#include <map>
#include <tuple>

#include "analyzer/base/stats.h"
#include "analyzer/results/queries/queries.h"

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

using OperationGroups =
    std::map<std::tuple<std::string_view, std::optional<Shape>, std::string_view, std::string>, OperationRow>;

OperationRow& Count(OperationGroups& groups, const OperationRow& like, std::optional<Nanos> duration) {
  OperationRow& row = groups.try_emplace({like.name, like.shape, like.dtype, like.input_shapes}, like).first->second;
  ++row.count;
  if (duration) row.time.Add(*duration);
  return row;
}

// Operators that others call are rows too, so a span's time can be in two rows.
void AddOperatorSpans(const Analysis& analysis, const Scope& scope, const Selector& selector, OperationGroups& groups) {
  const Trace& trace = scope.trace();
  const Column<Span, Projection> projections = ProjectSpans(scope);
  for (const SpanId id : scope.spans()) {
    const Span& span = trace.spans[id];
    const PathId path = scope.PlaceOf(id).path;
    if (!IsOperatorSpan(trace, span) || !selector.PicksWithin(path)) continue;
    OperationRow& row =
        Count(groups, {analysis.paths().Name(path), {}, DtypesOf(trace, span), std::string(SizesOf(trace, span))},
              span.time.length());
    if (trace.device_tracing) row.kernel_ns = SaturatingSum(row.kernel_ns.value_or(0), projections[id].work.kernel_ns);
  }
}

struct OperatorRow {
  OperatorId id;
  const Operator* op;
};

}  // namespace

QueryTable OperationsTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  OperationGroups groups;
  for (const Scope& scope : analysis.selection().scopes) {
    if (scope.trace().operations.empty()) {
      AddOperatorSpans(analysis, scope, selector, groups);
      continue;
    }
    for (const Operator& op : FindDataflow(scope, analysis.phases()).operators) {
      if (op.operation != nullptr && (selector.PicksName(op.name) || selector.PicksWithin(op.path)))
        Count(groups, {op.name, op.operation->shape, op.operation->dtype, op.input_shapes}, op.duration_ns);
    }
  }
  std::vector<OperationRow> rows;
  rows.reserve(groups.size());
  for (auto& [key, row] : groups) rows.push_back(std::move(row));
  const bool none = rows.empty() && analysis.dataflow().operators.empty();
  QueryTable table =
      TableOf(std::move(rows))
          .Add("name", kShown, &OperationRow::name)
          .Add("count", kShownSum, &OperationRow::count)
          .Add("total_ns", kShownSum, [](const OperationRow& row) { return If(row.time.count > 0, row.time.total); })
          .Add("avg_ns", kShown, [](const OperationRow& row) { return OrNull(row.time.mean()); })
          .Add("min_ns", kPlain, [](const OperationRow& row) { return OrNull(row.time.min); })
          .Add("max_ns", kShown, [](const OperationRow& row) { return OrNull(row.time.max); })
          .Add("kernel_ns", kPlain, [](const OperationRow& row) { return OrNull(row.kernel_ns); })
          .Add("input_shapes", kShown,
               [](const OperationRow& row) { return If(!row.input_shapes.empty(), row.input_shapes); })
          .Add("shape", kPlain, [](const OperationRow& row) { return OrNull(row.shape); })
          .Add("dtype", kPlain, [](const OperationRow& row) { return If(!row.dtype.empty(), row.dtype); })
          .SortedBy("total_ns");
  return FromProbes(std::move(table), analysis, none, gap::kNoOperations, "no operations recorded");
}

QueryTable DataflowTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Dataflow& flow = analysis.dataflow();
  const Trace& trace = analysis.selection().scopes.front().trace();
  const Paths& paths = analysis.paths();
  std::vector<OperatorRow> rows;
  for (const OperatorId id : flow.operators.ids()) {
    if (Picks(selector, flow.operators[id])) rows.push_back({id, &flow.operators[id]});
  }
  const auto inputs = [&flow](const OperatorRow& row) {
    Json ids = flow.has_inputs ? Json::array() : Json();
    for (const OperatorId id : row.op->inputs) ids.push_back(id.index());
    return ids;
  };
  const auto reads = [&trace](const OperatorRow& row) {
    Json names = Json::array();
    for (const TensorId id : row.op->reads) names.push_back(trace.tensors[id].name);
    return names;
  };
  QueryTable table =
      TableOf(std::move(rows))
          .Add("id", kShownRising, [](const OperatorRow& row) { return row.id.index(); })
          .Add("path", kShown, [&paths](const OperatorRow& row) { return paths.Text(row.op->path); })
          .Add("phase", kShown,
               [](const OperatorRow& row) { return If(row.op->phase != Phase::kUnknown, Word(row.op->phase)); })
          .Add("name", kShown, [](const OperatorRow& row) { return row.op->name; })
          .Add("inputs", kShown, inputs)
          .Add("reads", kPlain, reads)
          .Add("forward_id", kShownRising,
               [](const OperatorRow& row) { return If(static_cast<bool>(row.op->forward), row.op->forward.index()); })
          .Add("duration_ns", kShownSum, [](const OperatorRow& row) { return OrNull(row.op->duration_ns); })
          .Add("input_shapes", kPlain,
               [](const OperatorRow& row) { return If(!row.op->input_shapes.empty(), row.op->input_shapes); })
          .Add("shape", kPlain,
               [](const OperatorRow& row) {
                 return row.op->operation != nullptr ? OrNull(row.op->operation->shape) : Json();
               })
          .SortedBy("id");
  table.extra["rank"] = trace.rank;
  return FromProbes(std::move(table), analysis, !flow.has_inputs, gap::kNoDataflow,
                    "the trace does not say which operation fed which");
}

}  // namespace tracegraph
