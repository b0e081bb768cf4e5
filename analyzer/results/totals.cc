#include "analyzer/results/totals.h"

#include <algorithm>

#include "analyzer/analysis/breakdown.h"
#include "analyzer/results/memory_figures.h"

namespace tracegraph {

void Declare(FieldList<Totals>& f) {
  f.Add("wall_ns", &Totals::wall_ns, kNs, "The length of the analysed steps with their GPU work, on the slowest rank.");
  f.Add("host_ns", &Totals::host_ns, kNs, "Their time on the host, on the slowest rank.");
  f.Add("spans", &Totals::spans, "Spans that begin in them, over all ranks.");
  f.Add("calls", &Totals::calls, "Runtime and driver calls, over all ranks.");
  f.Add("kernels", &Totals::kernels, "Kernels that they launched, over all ranks.");
  f.Add("kernel_ns", &Totals::kernel_ns, kNs, "The time of those kernels. Kernels that overlap count twice.");
  f.Add("copies", &Totals::copies, "Memcpys that they launched, over all ranks.");
  f.Add("copy_ns", &Totals::copy_ns, kNs, "The time of those memcpys.");
  f.Add("fills", &Totals::fills, "Memsets that they launched, over all ranks.");
  f.Add("fill_ns", &Totals::fill_ns, kNs, "The time of those memsets.");
  f.Add("graphs", &Totals::graphs, "CUDA graphs that were recorded whole, without their kernels.");
  f.Add("graph_ns", &Totals::graph_ns, kNs, "The time of those graphs.");
  f.Add("peak_bytes", &Totals::peak_bytes, kBytes, "The same as `memory.peak_bytes`.");
}

Totals TotalsOf(const Analysis& analysis) {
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
  return {.wall_ns = If(first.has_timeline, wall),
          .host_ns = If(first.host_extent || first.digest, host),
          .spans = If(first.has_timeline || spans > 0, spans),
          .calls = If(HasAttribution(selection) || calls > 0, calls),
          .kernels = If(kernels, work.kernels),
          .kernel_ns = If(kernels, work.kernel_ns),
          .copies = If(copies, work.copies),
          .copy_ns = If(copies, work.copy_ns),
          .fills = If(copies, work.fills),
          .fill_ns = If(copies, work.fill_ns),
          .graphs = If(graphs, work.graphs),
          .graph_ns = If(graphs, work.graph_ns),
          .peak_bytes = MemoryFiguresOf(analysis).peak_bytes};
}

void Declare(FieldList<DeviceRow>& f) {
  using Row = DeviceRow;
  const auto placed = [](Nanos Row::* member) {
    return [member](const Row& row) { return If(row.placed, row.*member); };
  };
  f.Add("rank", &Row::rank, "The rank that uses the GPU.");
  f.Add("device", [](const Row& row) { return KnownId(row.device); }, "The GPU's number in that process.");
  f.Add("busy_ns", &Row::busy, kNs, "Time with any kernel, memcpy or memset running.");
  f.Add("compute_ns", placed(&Row::compute), kNs,
        "Time with a memset, a graph or a kernel other than a collective's running.");
  f.Add("comm_ns", placed(&Row::comm), kNs, "Time with a collective's kernel running.");
  f.Add("exposed_comm_ns", placed(&Row::exposed_comm), kNs, "Communication that compute does not overlap.");
  f.Add("exposed_copy_ns", placed(&Row::exposed_copy), kNs,
        "Memcpy time that neither compute nor communication overlaps.");
  f.Add("idle_ns", placed(&Row::idle), kNs,
        "Time with nothing running. With compute and both exposed times, it sums to the steps' length.");
  f.Add("peak_bytes", &Row::peak_bytes, kBytes, "The most memory in use on it, in the measure of `memory`.");
}

std::vector<DeviceRow> DeviceRowsOf(const Analysis& analysis) {
  const Selection& selection = analysis.selection();
  std::vector<DeviceRow> devices;
  for (size_t i = 0; i < selection.scopes.size(); ++i) {
    const std::map<int64_t, int64_t>& peaks = analysis.memory()[i].device_peaks;
    const auto add = [&](const DeviceBreakdown& row, bool placed) {
      const auto peak = peaks.find(row.device);
      devices.push_back({row, placed, peak != peaks.end() ? std::optional(peak->second) : std::nullopt});
    };
    const Trace& trace = selection.scopes[i].trace();
    for (const DeviceBreakdown& row : BreakDown(selection.scopes[i])) add(row, /*placed=*/true);
    for (const UnplacedBusyTime& row : trace.unplaced_busy)
      add({trace.rank, row.device, row.busy_ns}, /*placed=*/false);
  }
  return devices;
}

}  // namespace tracegraph
