#include "analyzer/evidence/summary.h"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "analyzer/analysis/breakdown.h"
#include "analyzer/analysis/span_costs.h"
#include "analyzer/evidence/gap_list.h"
#include "analyzer/evidence/memory_figures.h"
#include "analyzer/evidence/queries.h"
#include "analyzer/evidence/summary_parts.h"
#include "analyzer/trace/wording.h"

namespace tracegraph {
namespace {

constexpr size_t kLargestSummary = size_t{16} << 10;

// Tried in turn until the summary fits.
constexpr auto kBounds = std::to_array<Bounds>({{8, 16, 200}, {6, 16, 120}, {4, 8, 80}, {2, 4, 40}, {1, 2, 20}});

// A figure is known if its events were being recorded, or a report gives its total.
Json TotalsJson(const Focus& focus, const Json& memory) {
  Nanos wall = 0;
  Nanos host = 0;
  int64_t spans = 0;
  int64_t calls = 0;
  WorkTotals work;
  bool traced = false;
  bool copies_reported = false;
  for (const Scope& scope : focus.scopes) {
    Nanos own_host = 0;
    for (const Update& update : scope.updates()) own_host += update.host.length();
    host = std::max(host, own_host);
    wall = std::max(wall, scope.windows().length());
    spans += std::ssize(scope.spans());
    calls += std::ssize(scope.calls());
    for (const OpId id : scope.ops()) work.Add(scope.trace().ops[id]);
    for (const auto& [path, stats] : scope.reported_spans()) spans = SaturatingSum(spans, stats.count);
    for (const auto& [name, stats] : scope.reported().calls) calls = SaturatingSum(calls, stats.count);
    work.Add(scope.reported());
    traced |= scope.trace().device_tracing;
    copies_reported |= !scope.reported().copies.empty();
  }
  const Trace& first = focus.scopes.front().trace();
  const bool kernels = traced || work.kernels > 0;
  const bool copies = traced || copies_reported;
  const bool graphs = traced && first.provenance.format != "nsight_reports";
  return {{"wall_ns", If(first.has_timeline, wall)},
          {"host_ns", If(first.host_extent.has_value(), host)},
          {"spans", If(first.has_timeline || spans > 0, spans)},
          {"calls", If(HasAttribution(focus) || calls > 0, calls)},
          {"kernels", If(kernels, work.kernels)},
          {"kernel_ns", If(kernels, work.kernel_ns)},
          {"copies", If(copies, work.copies)},
          {"copy_ns", If(copies, work.copy_ns)},
          {"fills", If(copies, work.fills)},
          {"fill_ns", If(copies, work.fill_ns)},
          {"graphs", If(graphs, work.graphs)},
          {"graph_ns", If(graphs, work.graph_ns)},
          {"peak_bytes", memory["peak_bytes"]}};
}

Json DevicesJson(const Focus& focus, const std::vector<MemoryUse>& memory) {
  Json devices = Json::array();
  for (size_t i = 0; i < focus.scopes.size(); ++i) {
    const auto add = [&](const DeviceBreakdown& row, bool placed) {
      const auto peak = memory[i].device_peaks.find(row.device);
      devices.push_back({{"rank", row.rank},
                         {"device", IdOrNull(row.device)},
                         {"busy_ns", row.busy},
                         {"compute_ns", If(placed, row.compute)},
                         {"comm_ns", If(placed, row.comm)},
                         {"exposed_comm_ns", If(placed, row.exposed_comm)},
                         {"exposed_copy_ns", If(placed, row.exposed_copy)},
                         {"idle_ns", If(placed, row.idle)},
                         {"peak_bytes", peak != memory[i].device_peaks.end() ? Json(peak->second) : Json()}});
    };
    const Trace& trace = focus.scopes[i].trace();
    for (const DeviceBreakdown& row : BreakDown(focus.scopes[i])) add(row, /*placed=*/true);
    for (const UnplacedBusyTime& row : trace.unplaced_busy)
      add({trace.rank, row.device, row.busy_ns}, /*placed=*/false);
  }
  return devices;
}

class SummaryBuilder {
 public:
  SummaryBuilder(const Focus& focus, const std::string& input)
      : focus_(focus),
        input_(input),
        memory_(MemoryOf(focus)),
        gaps_(GapsJson(ListGaps(focus))),
        devices_(DevicesJson(focus, memory_)),
        spans_(SpansTable(focus, Selector(focus.paths, ""))),
        kernels_(KernelsTable(focus, Selector(focus.paths, ""))) {}

  Json Build(const Bounds& bounds) {
    bounds_ = bounds;
    cut_ = Json::object();
    const Json memory = MemoryFigures(memory_);
    const Json totals = TotalsJson(focus_, memory);
    Json summary = NewDocument("summary");
    summary["provenance"] = ProvenanceJson(focus_, bounds);
    summary["health"] = HealthJson(focus_);
    summary["updates"] = UpdatesJson(focus_, bounds);
    summary["totals"] = totals;
    summary["devices"] = First("devices", devices_, "tracegraph summary " + input_ + " --rank N");
    summary["memory"] = memory;
    summary["findings"] = Json::array();
    const bool timeline = focus_.scopes.front().trace().has_timeline;
    summary["spans"] = Top("spans", spans_, timeline ? "self_ns" : "total_ns",
                           {"path", "count", "total_ns", "self_ns", "kernels", "kernel_ns"});
    summary["kernels"] = Top("kernels", kernels_, "total_ns", {"short_name", "functor", "count", "total_ns"});
    summary["gaps"] = First("gaps", gaps_, Query("updates"));
    summary["cut"] = cut_;
    summary["next"] = Json::array({Query(!summary["spans"].empty() && (HasAttribution(focus_) || kernels_.rows == 0)
                                             ? "tree"
                                             : (kernels_.rows > 0 ? "kernels" : "api"))});
    return summary;
  }

 private:
  std::string Query(std::string_view kind) const { return fmt::format("tracegraph query {} --kind {}", input_, kind); }

  Json First(const std::string& name, const Json& list, const std::string& more) {
    Json first(list.begin(), list.begin() + static_cast<ptrdiff_t>(std::min(list.size(), bounds_.items)));
    if (first.size() < list.size()) cut_[name] = {{"rows", list.size() - first.size()}, {"more", more}};
    ShortenTexts(first, 2 * bounds_.text);
    return first;
  }

  Json Top(const std::string& kind, const QueryTable& table, const std::string& sort,
           std::initializer_list<const char*> fields) {
    const Page page = PageOf(table, {.sort = sort, .limit = bounds_.rows}).value();
    const auto pick = [fields](const Json& row) {
      Json picked = Json::object();
      for (const char* field : fields) {
        if (row.contains(field)) picked[field] = row[field];
      }
      return picked;
    };
    Json rows = Json::array();
    for (const Json& row : page.rows) rows.push_back(pick(row));
    ShortenTexts(rows, bounds_.text);
    if (!page.remainder.is_null()) {
      cut_[kind] = {{"rows", page.remainder["rows"]}};
      cut_[kind].update(pick(page.remainder));
      cut_[kind]["more"] = fmt::format("{} --sort {} --offset {}", Query(kind), sort, rows.size());
    }
    return rows;
  }

  const Focus& focus_;
  const std::string& input_;
  std::vector<MemoryUse> memory_;
  Json gaps_;
  Json devices_;
  QueryTable spans_;
  QueryTable kernels_;
  Bounds bounds_;
  Json cut_;
};

}  // namespace

Json Summarize(const Focus& focus, const std::string& input) {
  SummaryBuilder builder(focus, input);
  Json summary;
  for (const Bounds& bounds : kBounds) {
    summary = builder.Build(bounds);
    if (ToJsonText(summary).size() <= kLargestSummary) break;
  }
  return summary;
}

}  // namespace tracegraph
