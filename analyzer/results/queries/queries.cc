#include "analyzer/results/queries/queries.h"

#include <absl/strings/str_join.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <ranges>

#include "analyzer/base/error.h"
#include "analyzer/base/format.h"
#include "analyzer/findings/gap_list.h"
#include "analyzer/results/queries/kinds.h"

namespace tracegraph {

void Declare(FieldList<FromProbes>& f) {
  f.Add("probed_update", &FromProbes::probed_step, "The step that the rows come from, if it is not the analysed one.");
}

Gaps GapIf(bool none, const Analysis& analysis, const GapKind& kind, const char* message) {
  Gaps gaps;
  if (none && std::ranges::count(ListGaps(analysis), kind.code, &Gap::code) == 0) gaps.Add(kind, message);
  return gaps;
}

std::span<const QueryKind> QueryKinds() {
  static const std::vector<QueryKind> kKinds = [] {
    std::vector<QueryKind> kinds;
    kinds.reserve(kKindMakers.size());
    for (KindMaker* make : kKindMakers) kinds.push_back(make());
    return kinds;
  }();
  return kKinds;
}

absl::StatusOr<const QueryKind*> FindQueryKind(std::string_view name) {
  if (name == "steps") name = "updates";
  const std::span<const QueryKind> kinds = QueryKinds();
  if (const auto kind = std::ranges::find(kinds, name, &QueryKind::name); kind != kinds.end()) return &*kind;
  std::vector<std::string> names;
  names.reserve(kinds.size());
  for (const QueryKind& kind : kinds) names.emplace_back(kind.name);
  return UsageError("unknown_kind", fmt::format("no query kind {}{}; the kinds are {}", Quote(name),
                                                DidYouMean(name, names), absl::StrJoin(names, ", ")));
}

QueryTable WholeTable(std::string_view kind, const DiagnosedAnalysis& analysis, const Speller& spell) {
  return FindQueryKind(kind).value()->build({analysis, Selector(analysis.paths(), ""), spell});
}

void Declare(FieldList<QueryResult>& f) {
  using Q = QueryResult;
  f.Schema("tracegraph/query/1");
  f.Add("kind", &Q::kind, "What is listed. It decides the fields of the rows.");
  f.Add("simulated", &Q::simulated, kSimulatedMeaning);
  f.Add("mode", &Q::mode, "How the recording was divided into steps.");
  f.Include(&Q::steps);
  f.Add("select", &Q::select, "The text that the rows were picked by.");
  f.Add(
      "sort", [](const Q& query) { return NonEmpty(query.page.sort); },
      "The field that they are sorted by, and the direction.");
  f.Add("total", &Q::total, "How many rows there are on all pages.");
  f.Add("offset", &Q::offset, "How many rows come before this page.");
  f.Add("next_offset", &Q::next_offset, "The offset of the next page, if there is one.");
  f.Splice([](const Q& query) { return query.extra.AsValue().As<Values>()->front(); });
  f.Add("rows", &Q::page, "This page's rows.");
  f.Add("remainder", [](const Q& query) { return query.page.rest; }, "The rows that are not on this page.");
  f.Add("gaps", &Q::gaps, kGapsMeaning);
}

absl::StatusOr<QueryResult> RunQuery(const DiagnosedAnalysis& analysis, const QueryRequest& request,
                                     const Speller& spell) {
  const Selection& selection = analysis.selection();
  TG_ASSIGN_OR_RETURN(const QueryKind* kind, FindQueryKind(request.kind));
  QueryTable table = kind->build({analysis, Selector(selection.paths, request.select), spell});
  QueryResult result{.kind = kind->name,
                     .simulated = analysis.simulated(),
                     .mode = analysis.lead().list.mode,
                     .steps = ChosenStepsOf(analysis),
                     .select = NonEmpty(request.select),
                     .total = table.list.rows.size(),
                     .offset = request.offset.value_or(0),
                     .extra = std::move(table.extra)};
  TG_ASSIGN_OR_RETURN(result.page, PageOf(table.list, {request.sort.empty() ? table.sort : request.sort, result.offset,
                                                       request.limit}));
  const size_t end = std::min(result.offset, result.total) + result.page.rows.size();
  result.next_offset = If(end < result.total, end);

  std::vector<Gap> gaps = table.gaps.all();
  std::ranges::move(ListGaps(analysis), std::back_inserter(gaps));
  result.gaps = ShownGaps(std::move(gaps));

  for (const ColumnSpec& column : result.page.columns) {
    const bool one_rank = column.name == "rank" && selection.ranks.size() == 1;
    const auto is_known = [&](size_t row) { return !result.page.Cell(row, column.name).is_null(); };
    if ((column.traits & kIfAny) != 0 &&
        std::ranges::none_of(std::views::iota(size_t{0}, result.page.rows.size()), is_known))
      continue;
    if ((column.traits & kShown) != 0 && !one_rank) result.shown_columns.push_back(column.name);
  }
  if (kind->row == RecordOf<FindingRow>()) {
    for (const size_t row : result.page.places)
      result.findings.push_back(*static_cast<const FindingRow*>(table.list.rows[row]));
  }
  return result;
}

}  // namespace tracegraph
