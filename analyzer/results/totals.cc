#include "analyzer/results/totals.h"

#include <algorithm>

#include "analyzer/analysis/breakdown.h"
#include "analyzer/results/memory_figures.h"

namespace tracegraph {

// A figure is known if its events were being recorded, or a report gives its total.
Json TotalsJson(const Analysis& analysis) {
  const Selection& selection = analysis.selection();
  Nanos wall = 0;
  Nanos host = 0;
  int64_t spans = 0;
  int64_t calls = 0;
  WorkTotals work;
  bool traced = false;
  bool copies_reported = false;
  for (const Scope& scope : selection.scopes) {
    Nanos own_host = 0;
    for (const Step& step : scope.steps()) own_host += step.host.length();
    host = std::max(host, own_host);
    wall = std::max(wall, scope.windows().length());
    spans += std::ssize(scope.spans());
    calls += std::ssize(scope.calls());
    for (const OpId id : scope.ops()) work.Add(scope.trace().ops[id]);
    for (const auto& [path, stats] : scope.reported_spans()) spans = SaturatingSum(spans, stats.count);
    for (const auto& [name, stats] : scope.reported().calls) calls = SaturatingSum(calls, stats.count);
    work.Add(scope.reported());
    if (const std::optional<Digest>& digest = scope.trace().digest) {
      spans = SaturatingSum(spans, digest->spans);
      calls = SaturatingSum(calls, digest->calls);
      work.Add(WorkTotals{0, 0, digest->copies.count, digest->copies.total, digest->fills.count, digest->fills.total,
                          digest->graphs.count, digest->graphs.total});
    }
    traced |= scope.trace().device_tracing;
    copies_reported |= !scope.reported().copies.empty();
  }
  const Trace& first = selection.scopes.front().trace();
  const bool kernels = traced || work.kernels > 0;
  const bool copies = traced || copies_reported;
  const bool graphs = traced && first.provenance.format != "nsight_reports";
  return {{"wall_ns", If(first.has_timeline, wall)},
          {"host_ns", If(first.host_extent || first.digest, host)},
          {"spans", If(first.has_timeline || spans > 0, spans)},
          {"calls", If(HasAttribution(selection) || calls > 0, calls)},
          {"kernels", If(kernels, work.kernels)},
          {"kernel_ns", If(kernels, work.kernel_ns)},
          {"copies", If(copies, work.copies)},
          {"copy_ns", If(copies, work.copy_ns)},
          {"fills", If(copies, work.fills)},
          {"fill_ns", If(copies, work.fill_ns)},
          {"graphs", If(graphs, work.graphs)},
          {"graph_ns", If(graphs, work.graph_ns)},
          {"peak_bytes", MemoryFigures(analysis)["peak_bytes"]}};
}

Json DevicesJson(const Analysis& analysis) {
  const Selection& selection = analysis.selection();
  const std::vector<MemoryUse>& memory = analysis.memory();
  Json devices = Json::array();
  for (size_t i = 0; i < selection.scopes.size(); ++i) {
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
    const Trace& trace = selection.scopes[i].trace();
    for (const DeviceBreakdown& row : BreakDown(selection.scopes[i])) add(row, /*placed=*/true);
    for (const UnplacedBusyTime& row : trace.unplaced_busy)
      add({trace.rank, row.device, row.busy_ns}, /*placed=*/false);
  }
  return devices;
}

}  // namespace tracegraph
