#include "analyzer/results/view/view_data.h"

#include <map>

#include "analyzer/base/format.h"
#include "analyzer/results/queries/queries.h"

namespace tracegraph {
namespace {

constexpr size_t kMostRows = 2000;
constexpr size_t kMostSteps = 5000;
constexpr size_t kMostPoints = 4000;
constexpr size_t kMostOperators = 20'000;
constexpr size_t kLongestInTable = 400;

int64_t Index(PathId path) { return path ? static_cast<int64_t>(path.index()) : -1; }

constexpr auto kTableKinds = schema::Names("kernels", "copies", "api", "collectives", "ranks", "clocks", "nsight",
                                           "memory", "modules", "gradients");

ViewTables TablesForView(const DiagnosedAnalysis& analysis, const Speller& spell) {
  ViewTables tables;
  for (const std::string_view kind : kTableKinds) {
    const QueryTable table = WholeTable(kind, analysis, spell);
    Page page = PageOf(table.list, {.sort = table.sort, .limit = kMostRows}).value();
    ShortenTexts(page, kLongestInTable);
    tables.all.push_back({std::move(page), ShownGaps(table.gaps.all()), spell(QueryRequest{std::string(kind)})});
  }
  return tables;
}

std::vector<ViewStep> StepsForView(const RankProfile& rank) {
  const std::vector<Step>& all = rank.list.steps;
  const auto chosen = static_cast<size_t>(rank.chosen().data() - all.data());
  const size_t first = chosen - std::min(chosen, kMostSteps / 2);
  std::vector<ViewStep> rows;
  for (const Step& step : std::span(all).subspan(first, std::min(kMostSteps, all.size() - first)))
    rows.push_back({step.number, step.state, step.host.length(),
                    step.window ? std::optional(step.window->length()) : std::nullopt});
  return rows;
}

void AddPaths(const DiagnosedAnalysis& analysis, ViewDetail& detail) {
  const Paths& paths = analysis.paths();
  Column<PathNode, Nanos> critical(paths.nodes().size());
  std::map<Cause, Nanos> causes;
  const Outcome measured = analysis.model() != nullptr ? analysis.model()->After({}, NewOverlap::kFree) : Outcome();
  for (const auto& [step, edge, length] : measured.path) {
    critical[edge->path ? edge->path : Paths::kRoot] += length;
    causes[edge->cause == Cause::kOrder ? Cause::kUnrecorded : edge->cause] += length;
  }
  for (size_t row = critical.size(); row-- > 1;) critical[paths.nodes()[PathId(row)].parent] += critical[PathId(row)];
  PathColumns& columns = detail.paths;
  for (const PathId id : paths.nodes().ids()) {
    const PathCost& cost = analysis.costs()[id];
    columns.parent.push_back(Index(paths.nodes()[id].parent));
    columns.name.push_back(Shorten(paths.Name(id), kLongestInTable));
    columns.count.push_back(cost.host.count);
    columns.host.push_back(cost.host.total);
    columns.self.push_back(cost.self_ns);
    columns.device.push_back(cost.all.device_ns());
    columns.critical.push_back(critical[id]);
  }
  for (const auto& [cause, time] : causes) detail.causes.push_back({cause, time});
}

ViewDataflow DataflowForView(const Dataflow& flow) {
  ViewDataflow shown{.total = flow.operators.size()};
  for (const Operator& op :
       std::span(flow.operators).first(flow.has_inputs ? std::min(shown.total, kMostOperators) : 0)) {
    shown.operators.push_back({Shorten(op.name, kLongestInTable), op.phase, Index(op.path), op.duration_ns});
    for (const OperatorId input : op.inputs) shown.operators.back().inputs.push_back(input.index());
  }
  return shown;
}

}  // namespace

void Declare(FieldList<ViewTable>& f) {
  f.Add("rows", &ViewTable::page, "The first rows.");
  f.Add(
      "total",
      [](const ViewTable& table) {
        return std::ssize(table.page.rows) + MemberOf(table.page.rest, &Remainder::rows).value_or(0);
      },
      "How many rows there are.");
  f.Add("gaps", &ViewTable::gaps, "The gaps that only this table has.");
  f.Add("query", &ViewTable::query, "A command that shows all rows.");
}

void Declare(FieldList<ViewTables>& f) {
  for (size_t i = 0; i < kTableKinds.size(); ++i) {
    const QueryKind& kind = *FindQueryKind(kTableKinds[i]).value();
    RecordType table = *RecordOf<ViewTable>();
    table.front().type = ValueType::ListOf(ValueType::Of(*kind.row));
    f.AddAs(
        kind.name, [i](const ViewTables& tables) -> const ViewTable& { return tables.all[i]; },
        ValueType::Of(std::move(table)), kind.what);
  }
}

void Declare(FieldList<ViewStep>& f) {
  f.Add("number", &ViewStep::number, "The step's number.");
  f.Add("state", &ViewStep::state, "What was recorded of it, and whether it is whole.");
  f.Add("host_ns", &ViewStep::host_ns, kNs, "Its time on the host.");
  f.Add("wall_ns", &ViewStep::wall_ns, kNs, "Its length with its GPU work.");
}

void Declare(FieldList<ViewOperator>& f) {
  f.Add("name", &ViewOperator::name, "The operator.");
  f.Add("phase", &ViewOperator::phase, "The phase that it ran in.");
  f.Add("path", &ViewOperator::path, "The row of its path, or -1.");
  f.Add("ns", &ViewOperator::duration_ns, kNs, "Its host time.");
  f.Add("inputs", &ViewOperator::inputs, "The places in this list of the operations that fed it.");
}

void Declare(FieldList<ViewDataflow>& f) {
  f.Add("steps", &ViewDataflow::operators,
        "The first operations, in order of time. None if the trace does not say which fed which.");
  f.Add("total", &ViewDataflow::total, "How many operations there are.");
  f.Add("advice", [](const ViewDataflow&) { return gap::kNoDataflow.advice; }, "How to record a dataflow.");
}

void Declare(FieldList<PathColumns>& f) {
  f.Add("parent", &PathColumns::parent, "The parent's row, which is an earlier one; -1 for the root, which is row 0.");
  f.Add("name", &PathColumns::name, "The last name of the path.");
  f.Add("count", &PathColumns::count, "How many spans have it.");
  f.Add("host", &PathColumns::host, kNs, "Their host time, children included.");
  f.Add("self", &PathColumns::self, kNs, "Their host time, less children.");
  f.Add("device", &PathColumns::device, kNs, "The time of the GPU work launched under it, children included.");
  f.Add("critical", &PathColumns::critical, kNs, "Its time on the critical path, children included.");
}

void Declare(FieldList<CauseTime>& f) {
  f.Add("cause", &CauseTime::cause, "What the time is spent on.");
  f.Add("critical_ns", &CauseTime::critical_ns, kNs, "Its time on the critical path.");
}

void Declare(FieldList<ViewDetail>& f) {
  using D = ViewDetail;
  f.Add("tables", &D::tables, "Longer lists than the report has, by query kind.");
  f.Add("updates", &D::steps, "The steps around the analysed one, on the first rank.");
  f.Add("curve", &D::curve, "Memory in use over time.");
  f.Add("dataflow", &D::dataflow, "Which operation fed which.");
  f.Add("attributed", &D::attributed, "It is known which span launched what.");
  f.Add("places", &D::places, "The row of the path of each of the report's findings, or -1.");
  f.Add("paths", &D::paths, "The tree of span paths, as one list for each field.");
  f.Add("causes", &D::causes, "The critical path by cause.");
}

ViewData MakeViewData(const DiagnosedAnalysis& analysis, const Speller& spell, std::optional<Comparison> comparison,
                      size_t most_events) {
  ViewData view{.report = MakeReport(analysis, spell, std::nullopt),
                .detail = {.tables = TablesForView(analysis, spell),
                           .steps = StepsForView(analysis.lead()),
                           .curve = MemoryCurveOf(analysis, kMostPoints),
                           .dataflow = DataflowForView(analysis.dataflow()),
                           .attributed = analysis.attributed()},
                .timeline = TimelineOf(analysis, most_events),
                .comparison = std::move(comparison)};
  AddPaths(analysis, view.detail);
  for (const FindingRow& finding : view.report.findings.rows)
    view.detail.places.push_back(
        Index(finding.place == Paths::kRoot ? analysis.paths().Find(kNoSpanName) : finding.place));
  return view;
}

}  // namespace tracegraph
