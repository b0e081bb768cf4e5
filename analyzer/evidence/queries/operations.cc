// The kinds `ops` and `dataflow`.
#include <map>
#include <tuple>

#include "analyzer/evidence/queries/queries.h"
#include "analyzer/trace/stats.h"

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
void AddOperatorSpans(const Inquiry& inquiry, const Scope& scope, const Selector& selector, OperationGroups& groups) {
  const Trace& trace = scope.trace();
  const Column<Span, Projection> projections = ProjectSpans(scope);
  for (const SpanId id : scope.spans()) {
    const Span& span = trace.spans[id];
    const PathId path = scope.PlaceOf(id).path;
    if (!IsOperatorSpan(trace, span) || !selector.PicksWithin(path)) continue;
    OperationRow& row =
        Count(groups, {inquiry.paths().Name(path), {}, DtypesOf(trace, span), std::string(SizesOf(trace, span))},
              span.time.length());
    if (trace.device_tracing) row.kernel_ns = SaturatingSum(row.kernel_ns.value_or(0), projections[id].work.kernel_ns);
  }
}

struct StepRow {
  StepId id;
  const Step* step;
};

}  // namespace

QueryTable OperationsTable(const Inquiry& inquiry, const Selector& selector) {
  OperationGroups groups;
  for (const Scope& scope : inquiry.focus().scopes) {
    if (scope.trace().operations.empty()) {
      AddOperatorSpans(inquiry, scope, selector, groups);
      continue;
    }
    for (const Step& step : FindDataflow(scope, inquiry.phases()).steps) {
      if (step.operation != nullptr && (selector.PicksName(step.name) || selector.PicksWithin(step.path)))
        Count(groups, {step.name, step.operation->shape, step.operation->dtype, step.input_shapes}, step.duration_ns);
    }
  }
  std::vector<OperationRow> rows;
  rows.reserve(groups.size());
  for (auto& [key, row] : groups) rows.push_back(std::move(row));
  const bool none = rows.empty() && inquiry.dataflow().steps.empty();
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
  return FromProbes(std::move(table), inquiry, none, gap::kNoOperations, "no operations recorded");
}

QueryTable DataflowTable(const Inquiry& inquiry, const Selector& selector) {
  const Dataflow& flow = inquiry.dataflow();
  const Trace& trace = inquiry.focus().scopes.front().trace();
  const Paths& paths = inquiry.paths();
  std::vector<StepRow> rows;
  for (const StepId id : flow.steps.ids()) {
    if (Picks(selector, flow.steps[id])) rows.push_back({id, &flow.steps[id]});
  }
  const auto inputs = [&flow](const StepRow& row) {
    Json ids = flow.has_inputs ? Json::array() : Json();
    for (const StepId id : row.step->inputs) ids.push_back(id.index());
    return ids;
  };
  const auto reads = [&trace](const StepRow& row) {
    Json names = Json::array();
    for (const TensorId id : row.step->reads) names.push_back(trace.tensors[id].name);
    return names;
  };
  QueryTable table =
      TableOf(std::move(rows))
          .Add("id", kShownRising, [](const StepRow& row) { return row.id.index(); })
          .Add("path", kShown, [&paths](const StepRow& row) { return paths.Text(row.step->path); })
          .Add("phase", kShown,
               [](const StepRow& row) { return If(row.step->phase != Phase::kUnknown, Word(row.step->phase)); })
          .Add("name", kShown, [](const StepRow& row) { return row.step->name; })
          .Add("inputs", kShown, inputs)
          .Add("reads", kPlain, reads)
          .Add("forward_id", kShownRising,
               [](const StepRow& row) { return If(static_cast<bool>(row.step->forward), row.step->forward.index()); })
          .Add("duration_ns", kShownSum, [](const StepRow& row) { return OrNull(row.step->duration_ns); })
          .Add("input_shapes", kPlain,
               [](const StepRow& row) { return If(!row.step->input_shapes.empty(), row.step->input_shapes); })
          .Add("shape", kPlain,
               [](const StepRow& row) {
                 return row.step->operation != nullptr ? OrNull(row.step->operation->shape) : Json();
               })
          .SortedBy("id");
  table.extra["rank"] = trace.rank;
  return FromProbes(std::move(table), inquiry, !flow.has_inputs, gap::kNoDataflow,
                    "the trace does not say which operation fed which");
}

}  // namespace tracegraph
