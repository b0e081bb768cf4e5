#include "analyzer/results/view/view_data.h"

#include <map>

#include "analyzer/base/format.h"
#include "analyzer/results/memory_figures.h"
#include "analyzer/results/queries/queries.h"
#include "analyzer/results/summary_parts.h"

namespace tracegraph {
namespace {

constexpr size_t kMostRows = 2000;
constexpr size_t kMostSteps = 5000;
constexpr size_t kMostPoints = 4000;
constexpr size_t kMostOperators = 20'000;
constexpr size_t kLongestInTable = 400;

int64_t Index(PathId path) { return path ? static_cast<int64_t>(path.index()) : -1; }

Json Tables(const DiagnosedAnalysis& analysis, const Speller& spell) {
  Json tables = Json::object();
  for (const char* kind :
       {"kernels", "copies", "api", "collectives", "ranks", "clocks", "nsight", "memory", "modules", "gradients"}) {
    const QueryTable table = FindQueryKind(kind).value()->build(analysis, Selector(analysis.paths(), ""), spell);
    Page page = PageOf(table, {.limit = kMostRows}).value();
    ShortenTexts(page.rows, kLongestInTable);
    tables[kind] = {{"rows", std::move(page.rows)},
                    {"total", table.rows},
                    {"gaps", GapsJson(table.gaps.all())},
                    {"query", spell(QueryRequest{kind})}};
  }
  return tables;
}

// Those around the chosen one, on the first rank.
Json Steps(const Selection& selection) {
  const std::vector<Step>& all = selection.lists.front().steps;
  const auto chosen = static_cast<size_t>(selection.scopes.front().steps().data() - all.data());
  const size_t first = chosen - std::min(chosen, kMostSteps / 2);
  Json rows = Json::array();
  for (const Step& step : std::span(all).subspan(first, std::min(kMostSteps, all.size() - first))) {
    rows.push_back({{"number", step.number},
                    {"state", Word(step.state)},
                    {"host_ns", step.host.length()},
                    {"wall_ns", step.window ? Json(step.window->length()) : Json()}});
  }
  return rows;
}

// One column a field, with children included in the times.
void AddPaths(const DiagnosedAnalysis& analysis, Json& data) {
  const Paths& paths = analysis.paths();
  Column<PathNode, Nanos> critical(paths.nodes().size());
  std::map<Cause, Nanos> causes;
  const Outcome measured = analysis.model() != nullptr ? analysis.model()->After({}, NewOverlap::kFree) : Outcome();
  for (const auto& [step, edge, length] : measured.path) {
    critical[edge->path ? edge->path : Paths::kRoot] += length;
    causes[edge->cause == Cause::kOrder ? Cause::kUnrecorded : edge->cause] += length;
  }
  for (size_t row = critical.size(); row-- > 1;) critical[paths.nodes()[PathId(row)].parent] += critical[PathId(row)];
  Json& columns = data["paths"];
  const auto column = [&](const char* name, auto cell) {
    Json cells = Json::array();
    for (const PathId id : paths.nodes().ids()) cells.push_back(cell(id, analysis.costs()[id]));
    columns[name] = std::move(cells);
  };
  column("parent", [&](PathId id, const PathCost&) { return Index(paths.nodes()[id].parent); });
  column("name", [&](PathId id, const PathCost&) { return Shorten(paths.Name(id), kLongestInTable); });
  column("count", [](PathId, const PathCost& cost) { return cost.host.count; });
  column("host", [](PathId, const PathCost& cost) { return cost.host.total; });
  column("self", [](PathId, const PathCost& cost) { return cost.self_ns; });
  column("device", [](PathId, const PathCost& cost) { return cost.all.device_ns(); });
  column("critical", [&](PathId id, const PathCost&) { return critical[id]; });
  data["causes"] = Json::array();
  for (const auto& [cause, time] : causes) data["causes"].push_back({{"cause", Word(cause)}, {"critical_ns", time}});
}

Json Operators(const Dataflow& flow) {
  Json operators = Json::array();
  for (const Operator& op :
       std::span(flow.operators).first(flow.has_inputs ? std::min(flow.operators.size(), kMostOperators) : 0)) {
    Json inputs = Json::array();
    for (const OperatorId input : op.inputs) inputs.push_back(input.index());
    operators.push_back({{"name", Shorten(op.name, kLongestInTable)},
                         {"phase", Word(op.phase)},
                         {"path", Index(op.path)},
                         {"ns", OrNull(op.duration_ns)},
                         {"inputs", inputs}});
  }
  return {{"steps", operators}, {"total", flow.operators.size()}, {"advice", gap::kNoDataflow.advice}};
}

}  // namespace

Json ViewData(const DiagnosedAnalysis& analysis, const Speller& spell, const Json& packet) {
  Json data = {{"tables", Tables(analysis, spell)},
               {"updates", Steps(analysis.selection())},
               {"curve", MemoryCurve(analysis, kMostPoints)},
               {"dataflow", Operators(analysis.dataflow())},
               {"attributed", HasAttribution(analysis.selection())},
               {"places", Json::array()}};
  AddPaths(analysis, data);
  for (const Json& finding : packet["findings"])
    data["places"].push_back(
        finding["path"].is_null() ? -1 : Index(analysis.paths().Find(finding["path"].get<std::string>())));
  return data;
}

}  // namespace tracegraph
