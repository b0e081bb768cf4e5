// The kind `calls`.

#include "analyzer/analysis/sources.h"
#include "analyzer/results/queries/kinds.h"

namespace tracegraph {
namespace {

struct OneCallRow {
  const Call& call() const { return scope->trace().calls[id]; }

  const Scope* scope;
  const Analysis* analysis;
  CallId id;
};

void Declare(FieldList<OneCallRow>& f) {
  using Row = OneCallRow;
  f.Add(
      "step", [](const Row& row) { return row.scope->StepAt(row.call().time.start); }, "The step that made it.",
      kRising);
  f.Add("rank", [](const Row& row) { return row.scope->trace().rank; }, kRankMeaning, kRising);
  f.Add(
      "tid", [](const Row& row) { return row.scope->trace().threads[row.call().thread].tid; },
      "The thread that made it.", kRising);
  f.Add(
      "start_ns", [](const Row& row) { return row.call().time.start; }, kNs, "When it began, on its rank's clock.",
      kShownRising);
  f.Add("duration_ns", [](const Row& row) { return row.call().time.length(); }, kNs, "Its time on the CPU.", kShownSum);
  f.Add("name", [](const Row& row) { return row.scope->trace().names[row.call().name]; }, "The function.", kShown);
  f.Add(
      "api", [](const Row& row) { return row.call().api; },
      "The API that it belongs to. A runtime call may contain driver calls.");
  f.Add(
      "path", [](const Row& row) { return row.analysis->paths().Text(row.scope->PlaceOf(row.id).path); },
      "The span path that made it.", kShown);
  f.Add("failed", [](const Row& row) -> bool { return row.call().failed; }, "It returned an error.");
  f.Add(
      "source",
      [](const Row& row) {
        const ScopeSources& sources = row.analysis->SourcesOf(*row.scope);
        return sources.index().SourceOf(sources.Of(row.id));
      },
      kSourceMeaning);
}

QueryRows<OneCallRow> ListCalls(const QueryInput& input) {
  QueryRows<OneCallRow> table{.sort = "start_ns"};
  for (const Scope& scope : input.selection().scopes) {
    for (const CallId id : scope.calls()) {
      if (input.selector.PicksName(scope.trace().names[scope.trace().calls[id].name]) ||
          input.selector.PicksWithin(scope.PlaceOf(id).path))
        table.rows.push_back({&scope, &input.analysis, id});
    }
  }
  return table;
}

}  // namespace

QueryKind CallsKind() { return MakeKind("calls", "one call of a runtime or driver function", ListCalls); }

}  // namespace tracegraph
