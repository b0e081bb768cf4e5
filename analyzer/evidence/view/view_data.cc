#include "analyzer/evidence/view/view_data.h"

#include <map>

#include "analyzer/evidence/memory_figures.h"
#include "analyzer/evidence/queries/queries.h"
#include "analyzer/evidence/summary_parts.h"
#include "analyzer/trace/wording.h"

namespace tracegraph {
namespace {

constexpr size_t kMostRows = 2000;
constexpr size_t kMostUpdates = 5000;
constexpr size_t kMostPoints = 4000;
constexpr size_t kMostSteps = 20'000;
constexpr size_t kLongestInTable = 400;

int64_t Index(PathId path) { return path ? static_cast<int64_t>(path.index()) : -1; }

Json Tables(const Inquiry& inquiry) {
  Json tables = Json::object();
  for (const char* kind :
       {"kernels", "copies", "api", "collectives", "ranks", "clocks", "nsight", "memory", "modules", "gradients"}) {
    const QueryTable table = FindQueryKind(kind).value()->build(inquiry, Selector(inquiry.paths(), ""));
    Page page = PageOf(table, {.limit = kMostRows}).value();
    ShortenTexts(page.rows, kLongestInTable);
    tables[kind] = {{"rows", std::move(page.rows)},
                    {"total", table.rows},
                    {"gaps", GapsJson(table.gaps.all())},
                    {"query", inquiry.QueryCommand(kind)}};
  }
  return tables;
}

// Those around the chosen one, on the first rank.
Json Updates(const Focus& focus) {
  const std::vector<Update>& all = focus.lists.front().updates;
  const auto chosen = static_cast<size_t>(focus.scopes.front().updates().data() - all.data());
  const size_t first = chosen - std::min(chosen, kMostUpdates / 2);
  Json rows = Json::array();
  for (const Update& update : std::span(all).subspan(first, std::min(kMostUpdates, all.size() - first))) {
    rows.push_back({{"number", update.number},
                    {"state", Word(update.state)},
                    {"host_ns", update.host.length()},
                    {"wall_ns", update.window ? Json(update.window->length()) : Json()}});
  }
  return rows;
}

// One column a field, with children included in the times.
void AddPaths(const Inquiry& inquiry, Json& data) {
  const Paths& paths = inquiry.paths();
  Column<PathNode, Nanos> critical(paths.nodes().size());
  std::map<Cause, Nanos> causes;
  const Outcome measured = inquiry.model() != nullptr ? inquiry.model()->After({}, NewOverlap::kFree) : Outcome();
  for (const auto& [update, edge, length] : measured.path) {
    critical[edge->path ? edge->path : Paths::kRoot] += length;
    causes[edge->cause == Cause::kOrder ? Cause::kUnrecorded : edge->cause] += length;
  }
  for (size_t row = critical.size(); row-- > 1;) critical[paths.nodes()[PathId(row)].parent] += critical[PathId(row)];
  Json& columns = data["paths"];
  const auto column = [&](const char* name, auto cell) {
    Json cells = Json::array();
    for (const PathId id : paths.nodes().ids()) cells.push_back(cell(id, inquiry.costs()[id]));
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

Json Steps(const Dataflow& flow) {
  Json steps = Json::array();
  for (const Step& step : std::span(flow.steps).first(flow.has_inputs ? std::min(flow.steps.size(), kMostSteps) : 0)) {
    Json inputs = Json::array();
    for (const StepId input : step.inputs) inputs.push_back(input.index());
    steps.push_back({{"name", Shorten(step.name, kLongestInTable)},
                     {"phase", Word(step.phase)},
                     {"path", Index(step.path)},
                     {"ns", OrNull(step.duration_ns)},
                     {"inputs", inputs}});
  }
  return {{"steps", steps}, {"total", flow.steps.size()}, {"advice", gap::kNoDataflow.advice}};
}

}  // namespace

Json ViewData(const Inquiry& inquiry, const Json& packet) {
  Json data = {{"tables", Tables(inquiry)},
               {"updates", Updates(inquiry.focus())},
               {"curve", MemoryCurve(inquiry, kMostPoints)},
               {"dataflow", Steps(inquiry.dataflow())},
               {"attributed", HasAttribution(inquiry.focus())},
               {"places", Json::array()}};
  AddPaths(inquiry, data);
  for (const Json& finding : packet["findings"])
    data["places"].push_back(
        finding["path"].is_null() ? -1 : Index(inquiry.paths().Find(finding["path"].get<std::string>())));
  return data;
}

}  // namespace tracegraph
