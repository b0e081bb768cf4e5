// The kind `edges`: which span calls which, by name, wherever in the tree they are.
#include <map>

#include "analyzer/base/format.h"
#include "analyzer/base/stats.h"
#include "analyzer/results/queries/queries.h"

namespace tracegraph {
namespace {

struct CallEdge {
  std::string_view caller;  // Empty at the top of the step.
  std::string_view callee;
  Stats time;
  bool inferred = false;
};

}  // namespace

QueryTable EdgesTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Paths& paths = analysis.paths();
  Column<PathNode, CallEdge> by_path(paths.nodes().size());
  for (const Scope& scope : analysis.selection().scopes) {
    for (const SpanId id : scope.spans()) {
      const Span& span = scope.trace().spans[id];
      const Place place = scope.PlaceOf(id);
      by_path[place.path].time.Add(span.time.length());
      by_path[place.path].inferred |= place.inferred && !(span.parent && scope.PlaceOf(span.parent).inferred);
    }
  }
  std::map<std::pair<std::string_view, std::string_view>, CallEdge> by_names;
  for (const PathId id : by_path.ids()) {
    const PathId parent = paths.nodes()[id].parent;
    if (by_path[id].time.count == 0 || !(selector.PicksPath(id) || selector.PicksPath(parent))) continue;
    const CallEdge names{paths.Name(parent), paths.Name(id)};
    CallEdge& edge = by_names.try_emplace({names.caller, names.callee}, names).first->second;
    edge.time.Add(by_path[id].time);
    edge.inferred |= by_path[id].inferred;
  }

  std::vector<CallEdge> rows;
  rows.reserve(by_names.size());
  for (const auto& [names, edge] : by_names) rows.push_back(edge);
  TableOf table(std::move(rows));
  table
      .Add("label", kShown,
           [](const CallEdge& row) {
             return fmt::format("{} -> {}", row.caller.empty() ? "[update]" : row.caller, row.callee);
           })
      .Add("caller", kPlain, [](const CallEdge& row) { return If(!row.caller.empty(), row.caller); })
      .Add("callee", kPlain, &CallEdge::callee);
  AddTimeColumns(table);
  return table.Add("inferred", kPlain, &CallEdge::inferred).SortedBy("total_ns");
}

}  // namespace tracegraph
