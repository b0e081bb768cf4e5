// The kind `edges`: which span calls which, by name, wherever in the tree they are.
#include <map>

#include "analyzer/base/format.h"
#include "analyzer/base/stats.h"
#include "analyzer/results/queries/kinds.h"

namespace tracegraph {
namespace {

struct CallEdge {
  std::string_view caller;  // Empty at the top of the step.
  std::string_view callee;
  Stats time;
  bool inferred = false;
};

void Declare(FieldList<CallEdge>& f) {
  using Row = CallEdge;
  f.Add(
      "label",
      [](const Row& row) { return fmt::format("{} -> {}", row.caller.empty() ? "[update]" : row.caller, row.callee); },
      "Both names, with an arrow between.", kShown);
  f.Add(
      "caller", [](const Row& row) { return NonEmpty(row.caller); },
      "The outer span's name; null at the top of the step.");
  f.Add("callee", &Row::callee, "The name of the span directly inside it.");
  AddTimeFields(f, "How often the callee ran inside the caller.", "The callee's host time there.");
  f.Add("inferred", &Row::inferred, "The callee is on a helper thread, and was placed under the caller by inference.");
}

QueryRows<CallEdge> ListEdges(const QueryInput& input) {
  const Paths& paths = input.paths();
  Column<PathNode, CallEdge> by_path(paths.nodes().size());
  for (const Scope& scope : input.selection().scopes) {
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
    if (by_path[id].time.count == 0 || !(input.selector.PicksPath(id) || input.selector.PicksPath(parent))) continue;
    const CallEdge names{paths.Name(parent), paths.Name(id)};
    CallEdge& edge = by_names.try_emplace({names.caller, names.callee}, names).first->second;
    edge.time.Add(by_path[id].time);
    edge.inferred |= by_path[id].inferred;
  }

  std::vector<CallEdge> rows;
  rows.reserve(by_names.size());
  for (const auto& [names, edge] : by_names) rows.push_back(edge);
  return {std::move(rows), "total_ns"};
}

}  // namespace

QueryKind EdgesKind() { return MakeKind("edges", "a span name and one that it calls", ListEdges); }

}  // namespace tracegraph
