// What a kind of query is made of: a struct for its rows, that struct's fields, and a function that lists the rows.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/analysis/selector.h"
#include "analyzer/findings/findings.h"
#include "analyzer/findings/follow_up.h"
#include "analyzer/results/queries/table.h"

namespace tracegraph {

struct QueryInput {
  const Selection& selection() const { return analysis.selection(); }
  const Paths& paths() const { return analysis.paths(); }

  const DiagnosedAnalysis& analysis;
  const Selector& selector;
  const Speller& spell;
};

struct NoExtra {};
inline void Declare(FieldList<NoExtra>& /*f*/) {}

// The rows may point into the analysis.
template <typename RowType, typename ExtraType = NoExtra>
struct QueryRows {
  using Row = RowType;
  using Extra = ExtraType;

  std::vector<Row> rows;
  std::string sort;  // The default sort column. Empty keeps the rows' order.
  Extra extra{};     // Fields that go beside the rows.
  Gaps gaps;         // Gaps that only this kind shows.
  std::vector<std::pair<std::string_view, FieldTraits>> traits;  // Overrides of columns' traits for this input.
};

// QueryRows with the row types erased.
struct QueryTable {
  RowList list;
  std::string sort;
  Page extra;  // A page of one row.
  Gaps gaps;
};

struct QueryKind {
  std::string_view name;
  std::string_view what;  // What one row is.
  std::shared_ptr<const RecordType> row;
  std::shared_ptr<const RecordType> extra;
  std::function<QueryTable(const QueryInput&)> build;
};

template <typename Rows>
QueryKind MakeKind(std::string_view name, std::string_view what, Rows (*list)(const QueryInput&)) {
  const auto build = [list](const QueryInput& input) {
    Rows rows = list(input);
    QueryTable table{RowList(std::move(rows.rows)), rows.sort, WholePage(std::vector{rows.extra}), rows.gaps};
    for (const auto& [column, traits] : rows.traits)
      std::ranges::find(table.list.columns, column, &FieldSpec::name)->traits = traits;
    return table;
  };
  return {name, what, RecordOf<typename Rows::Row>(), RecordOf<typename Rows::Extra>(), build};
}

inline constexpr std::string_view kRankMeaning = "The rank that it belongs to.";
inline constexpr std::string_view kShapesMeaning =
    "The shape of each of the operator's arguments. That of one which is no tensor is empty.";

inline constexpr std::string_view kSourceMeaning =
    "Its place in the user's code: the innermost frame outside the standard library and the frameworks.";
inline constexpr std::string_view kStackMeaning = "The whole stack there, the innermost frame first.";

// For the kinds that list what probes record.
struct FromProbes {
  std::optional<int64_t> probed_step;
};
void Declare(FieldList<FromProbes>& f);

// Gives the gap if `none` says that a query kind has no data, unless every output already lists that gap.
Gaps GapIf(bool none, const Analysis& analysis, const GapKind& kind, const char* message);

}  // namespace tracegraph
