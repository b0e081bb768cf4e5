#include "analyzer/results/view/view_data.h"

#include <algorithm>
#include <map>

#include "analyzer/analysis/kernels/gpu_peaks.h"
#include "analyzer/base/format.h"
#include "analyzer/results/queries/queries.h"

namespace tracegraph {
namespace {

constexpr size_t kMostRows = 2000;
constexpr size_t kMostPages = 10;
constexpr size_t kMostDifferences = 8;
constexpr size_t kMostPoints = 4000;
constexpr size_t kMostOperators = 20'000;
constexpr size_t kLongestInTable = 400;

int64_t Index(PathId path) { return path ? static_cast<int64_t>(path.index()) : -1; }

constexpr auto kTableKinds = schema::Names("kernels", "copies", "api", "collectives", "ranks", "clocks", "nsight",
                                           "memory", "modules", "gradients", "roofline");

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

void AddPaths(const DiagnosedAnalysis& analysis, ViewDetail& detail) {
  const Paths& paths = analysis.paths();
  Column<PathNode, Nanos> critical(paths.nodes().size());
  std::map<Cause, Nanos> causes;
  const Outcome measured = analysis.model() != nullptr ? analysis.model()->After({}, NewOverlap::kFree) : Outcome();
  for (const auto& [step, edge, length] : measured.path) {
    critical[edge->path ? edge->path : Paths::kRoot] += length;
    causes[edge->cause == Cause::kOrder ? Cause::kUnrecorded : edge->cause] += length;
  }
  for (const PathId id : paths.nodes().ids()) {
    if (critical[id] != 0)
      detail.own_critical[id == Paths::kRoot ? std::string(kNoSpanName) : paths.Text(id)] += critical[id];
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

// Of the first GPU that ran an operator, for the formats that its operators computed in.
std::optional<ViewPeaks> PeaksForView(const Analysis& analysis) {
  for (const Scope& scope : analysis.selection().scopes) {
    if (scope.ops().empty()) continue;
    const GpuPeaks peaks =
        PeaksOf(scope.trace(), scope.trace().ops[scope.ops().front()].queue.device, analysis.selection().run->peaks);
    ViewPeaks shown{peaks.bytes_per_second / 1e9};
    for (const OperatorWork& op : analysis.WorkOf(scope).operators) {
      if (const double flops = peaks.FlopsPerSecond(op.precision);
          flops > 0 && schema::MultipliesMatrices(op.kernel_class))
        shown.tflops[std::string(schema::NameOf(op.precision))] = flops / 1e12;
    }
    return If(shown.gbps > 0 && !shown.tflops.empty(), shown);
  }
  return std::nullopt;
}

ViewPage PageForView(const DiagnosedAnalysis& analysis, const Speller& spell, size_t most_events) {
  ViewPage page{.report = MakeReport(analysis, spell, std::nullopt),
                .detail = {.tables = TablesForView(analysis, spell),
                           .curve = MemoryCurveOf(analysis, kMostPoints),
                           .dataflow = DataflowForView(analysis.dataflow()),
                           .attributed = analysis.attributed(),
                           .stacks = StackTreeOf(analysis),
                           .peaks = PeaksForView(analysis)},
                .timeline = TimelineOf(analysis, most_events)};
  AddPaths(analysis, page.detail);
  for (const FindingRow& finding : page.report.findings.rows)
    page.detail.places.push_back(
        Index(finding.place == Paths::kRoot ? analysis.paths().Find(kNoSpanName) : finding.place));
  const Page& roofline = page.detail.tables.all.back().page;
  for (size_t row = 0; row < roofline.rows.size(); ++row)
    page.detail.operator_places.push_back(Index(analysis.paths().Find(*roofline.Cell(row, "path").As<std::string>())));
  return page;
}

size_t EventsIn(const Selection& selection) {
  size_t events = 0;
  for (const Scope& scope : selection.scopes)
    events += scope.spans().size() + scope.calls().size() + scope.ops().size();
  return events;
}

// The largest changes of the critical path, and then the rest as one row with no path.
std::vector<ExtraTime> DifferencesOf(const ViewDetail& step, const ViewDetail& typical) {
  std::map<std::string, Nanos> extra = step.own_critical;
  for (const auto& [path, time] : typical.own_critical) extra[path] -= time;
  std::vector<ExtraTime> rows;
  for (const auto& [path, time] : extra) {
    if (time != 0) rows.push_back({Shorten(path, kLongestInTable), time});
  }
  std::ranges::stable_sort(rows, {}, [](const ExtraTime& row) { return -std::abs(row.extra_ns); });
  if (rows.size() <= kMostDifferences) return rows;
  ExtraTime rest;
  for (const ExtraTime& row : std::span(rows).subspan(kMostDifferences)) rest.extra_ns += row.extra_ns;
  rows.resize(kMostDifferences);
  rows.push_back(rest);
  return rows;
}

}  // namespace

void Declare(FieldList<ViewPeaks>& f) {
  f.Add("gbps", &ViewPeaks::gbps, "The GPU's memory bandwidth in GB/s.");
  f.Add("tflops", &ViewPeaks::tflops, "Its peak in TFLOP/s, for each format that the step multiplies matrices in.");
}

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
  f.Add("curve", &D::curve, "Memory in use over time.");
  f.Add("dataflow", &D::dataflow, "Which operation fed which.");
  f.Add("attributed", &D::attributed, "It is known which span launched what.");
  f.Add("places", &D::places, "The row of the path of each of the report's findings, or -1.");
  f.Add("paths", &D::paths, "The tree of span paths, as one list for each field.");
  f.Add("causes", &D::causes, "The critical path by cause.");
  f.Add("stacks", &D::stacks, "The tree of call stacks, as one list for each field.");
  f.Add("peaks", &D::peaks, "The roofs of the roofline plot.");
  f.Add("operator_places", &D::operator_places, "The row of the path of each of the roofline's operators, or -1.");
  f.Add("differences", &D::differences, "Where this step's critical path differs from the typical step's.");
}

ViewData MakeViewData(const DiagnosedAnalysis& analysis, const Speller& spell, std::optional<Comparison> comparison,
                      size_t most_events) {
  ViewData view{.comparison = std::move(comparison)};
  view.pages.push_back(PageForView(analysis, spell, most_events));
  std::vector<int64_t> numbers = {analysis.lead().first};
  size_t events = view.pages.front().timeline.events;
  for (const NotableStep& step : analysis.sample().empty() ? std::vector<NotableStep>() : NotableSteps(analysis)) {
    if (step.number != numbers.front()) {
      absl::StatusOr<Selection> one = Reselect(analysis.selection(), step.number, 1);
      if (!one.ok() || view.pages.size() == kMostPages || events + EventsIn(*one) > most_events) continue;
      events += EventsIn(*one);
      const Selection& kept = *view.selections.emplace_back(std::make_unique<Selection>(*std::move(one)));
      const Speller about_it = [&](FollowUp follow_up) {
        if (auto* query = std::get_if<QueryRequest>(&follow_up)) query->step = query->step.value_or(step.number);
        return spell(follow_up);
      };
      view.pages.push_back(
          PageForView(*view.analyses.emplace_back(std::make_unique<DiagnosedAnalysis>(kept)), about_it, most_events));
      numbers.push_back(step.number);
    }
    const auto typical = static_cast<size_t>(std::ranges::find(numbers, step.typical) - numbers.begin());
    if (typical == numbers.size()) continue;
    ViewPage& page = step.number == numbers.front() ? view.pages.front() : view.pages.back();
    page.typical = step.typical;
    page.detail.differences = DifferencesOf(page.detail, view.pages[typical].detail);
  }
  view.steps = StepsForView(analysis, numbers);
  return view;
}

}  // namespace tracegraph
