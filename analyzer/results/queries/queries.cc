#include "analyzer/results/queries/queries.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>

#include "analyzer/base/format.h"
#include "analyzer/findings/gap_list.h"

namespace tracegraph {
namespace {

constexpr auto kKinds = std::to_array<QueryKind>({
    {"findings", "a finding, in the order of rank", FindingsTable},
    {"spans", "a span path, with its host time and the kernels launched under it", SpansTable},
    {"tree", "the same, in tree order", TreeTable},
    {"slowest", "a single span, longest first", SlowestTable},
    {"critical-path", "a cause of the update's length, or work off the path with its slack", CriticalPathTable},
    {"idle", "what a device was waiting for while it was idle", IdleTable},
    {"syncs", "a call that waits for the device, under one span path", SyncsTable},
    {"launches", "a span path that launches work, and how often the device was waiting for it", LaunchesTable},
    {"edges", "a span name and one that it calls", EdgesTable},
    {"kernels", "a kernel name", KernelsTable},
    {"api", "a runtime or driver function", ApiTable},
    {"copies", "a kind of copy, or fills", CopiesTable},
    {"memory", "an allocation, with its life and its owner", MemoryTable},
    {"ops", "a framework operation, by name, shape and type", OperationsTable},
    {"dataflow", "an operation, with those that fed it", DataflowTable},
    {"tensors", "a tensor", TensorsTable},
    {"heaviest", "a storage, which views share", HeaviestTable},
    {"modules", "a module, with its parameters, time and memory", ModulesTable},
    {"parameters", "a parameter, matched against --checkpoint if that is given", ParametersTable},
    {"gradients", "a parameter's gradient", GradientsTable},
    {"collectives", "one rank's part in a collective, split into waiting and transfer", CollectivesTable},
    {"ranks", "a rank, with the waiting that it did and caused", RanksTable},
    {"clocks", "a device's clock against its host's, or a rank's against the first rank's", ClocksTable},
    {"frames", "a Python function", FramesTable},
    {"nsight", "a range name, in the trace or in the reports of --nsight-dir", NsightTable},
    {"updates", "an update, with its state and times", StepsTable},
    {"coverage", "a kind of evidence, and how much of it there is", CoverageTable},
});

}  // namespace

QueryTable FromProbes(QueryTable table, const Analysis& analysis, bool none, const GapKind& kind, const char* message) {
  table.extra["probed_update"] = OrNull(analysis.probed_step());
  if (none && std::ranges::count(ListGaps(analysis.selection()), kind.code, &Gap::code) == 0)
    table.gaps.Add(kind, message);
  return table;
}

std::span<const QueryKind> QueryKinds() { return kKinds; }

absl::StatusOr<const QueryKind*> FindQueryKind(std::string_view name) {
  if (const auto* kind = std::ranges::find(kKinds, name, &QueryKind::name); kind != kKinds.end()) return kind;
  std::vector<std::string> names;
  names.reserve(kKinds.size());
  for (const QueryKind& kind : kKinds) names.emplace_back(kind.name);
  return UsageError("unknown_kind", fmt::format("no query kind {}{}; the kinds are {}", Quote(name),
                                                DidYouMean(name, names), absl::StrJoin(names, ", ")));
}

absl::StatusOr<QueryResult> RunQuery(const DiagnosedAnalysis& analysis, const QueryRequest& request,
                                     const Speller& spell) {
  const Selection& selection = analysis.selection();
  TG_ASSIGN_OR_RETURN(const QueryKind* found, FindQueryKind(request.kind));
  const QueryKind& kind = *found;
  const std::string& select = request.select;
  const Paging paging{request.sort, request.offset.value_or(0), request.limit};
  const QueryTable table = kind.build(analysis, Selector(selection.paths, select), spell);
  TG_ASSIGN_OR_RETURN(Page page, PageOf(table, paging));
  const size_t end = std::min(paging.offset, table.rows) + page.rows.size();
  const std::span<const Step> steps = selection.scopes.front().steps();

  QueryResult result{.document = NewDocument("query")};
  result.document.update({{"kind", kind.name},
                          {"simulated", IsSimulated(selection)},
                          {"mode", Word(selection.lists.front().mode)},
                          {"update", steps.front().number},
                          {"update_count", steps.size()},
                          {"select", If(!select.empty(), select)},
                          {"sort", If(!page.sort.empty(), page.sort)},
                          {"total", table.rows},
                          {"offset", paging.offset},
                          {"next_offset", If(end < table.rows, end)}});
  result.document.update(table.extra);
  result.document["rows"] = std::move(page.rows);
  result.document["remainder"] = std::move(page.remainder);
  std::vector<Gap> gaps = table.gaps.all();
  std::ranges::move(ListGaps(selection), std::back_inserter(gaps));
  result.document["gaps"] = GapsJson(gaps);
  for (const QueryTable::Column& column : table.columns) {
    const bool one_rank = column.name == "rank" && selection.scopes.size() == 1;
    if ((column.traits & kShown) != 0 && !one_rank) result.shown_columns.push_back(column.name);
  }
  return result;
}

}  // namespace tracegraph
