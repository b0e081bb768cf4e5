#include "analyzer/results/totals.h"

#include <algorithm>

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
  Nanos host = 0;
  int64_t spans = 0;
  int64_t calls = 0;
  Stats kernels;
  Stats copies;
  Stats fills;
  Stats graphs;
  bool traced = false;
  for (const RankProfile* rank : analysis.profiles()) {
    Nanos own_host = 0;
    for (const Step& step : rank->chosen()) own_host = SaturatingSum(own_host, step.host.length());
    host = std::max(host, own_host);
    spans = SaturatingSum(spans, rank->spans);
    calls = SaturatingSum(calls, rank->calls);
    copies.Add(rank->copies);
    fills.Add(rank->fills);
    graphs.Add(rank->graphs);
    traced |= rank->device_tracing;
  }
  for (const auto& [name, kernel] : analysis.by_name().kernels) kernels.Add(kernel.time);
  const RankProfile& lead = analysis.lead();
  const bool has_kernels = traced || kernels.count > 0;
  const bool has_copies = traced || !analysis.by_name().copies.empty();
  const bool has_graphs = traced && lead.provenance.format != "nsight_reports";  // No report lists whole graphs.
  return {.wall_ns = If(lead.has_timeline, analysis.WallTime()),
          .host_ns = If(lead.has_host_times, host),
          .spans = If(lead.has_timeline || spans > 0, spans),
          .calls = If(analysis.attributed() || calls > 0, calls),
          .kernels = If(has_kernels, kernels.count),
          .kernel_ns = If(has_kernels, kernels.total),
          .copies = If(has_copies, copies.count),
          .copy_ns = If(has_copies, copies.total),
          .fills = If(has_copies, fills.count),
          .fill_ns = If(has_copies, fills.total),
          .graphs = If(has_graphs, graphs.count),
          .graph_ns = If(has_graphs, graphs.total),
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
  std::vector<DeviceRow> devices;
  for (const RankProfile* rank : analysis.profiles()) {
    const std::map<int64_t, int64_t>& peaks = rank->memory.device_peaks;
    const auto add = [&](const DeviceBreakdown& row, bool placed) {
      const auto peak = peaks.find(row.device);
      devices.push_back({row, rank->rank, placed, peak != peaks.end() ? std::optional(peak->second) : std::nullopt});
    };
    for (const DeviceBreakdown& row : rank->devices) add(row, /*placed=*/true);
    for (const UnplacedBusyTime& row : rank->unplaced_busy) add({row.device, row.busy_ns}, /*placed=*/false);
  }
  return devices;
}

}  // namespace tracegraph
