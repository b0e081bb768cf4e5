#include "analyzer/link/link.h"

#include <optional>

#include "analyzer/link/device_clocks.h"
#include "analyzer/link/health.h"
#include "analyzer/link/launches.h"
#include "analyzer/link/repairs.h"
#include "analyzer/link/span_tree.h"

namespace tracegraph {
namespace {

void MeasureExtents(Trace& trace) {
  std::optional<Interval> extent;
  const auto include = [&extent](Interval time) { extent = extent ? extent->Hull(time) : time; };
  for (const Span& span : trace.spans) include(span.time);
  for (const Call& call : trace.calls) include(call.time);
  for (const Mark& mark : trace.marks) include({mark.time, mark.time});
  for (const MemoryEvent& event : trace.memory) {
    if (!event.origin.probed) include({event.time.value_or(0), event.time.value_or(0)});
  }
  if (trace.capture && trace.capture->fixed_window) include(trace.capture->recorded);
  trace.host_extent = extent;
  for (const DeviceOp& op : trace.ops) {
    if (op.timed) include(op.time);
  }
  trace.extent = extent.value_or(Interval{});
}

}  // namespace

absl::Status Link(Trace& trace, const LinkOptions& options) {
  CheckDeclarations(trace);
  TG_RETURN_IF_ERROR(ReportFaults(trace, options.salvage));
  TG_RETURN_IF_ERROR(NestSpans(trace, options.limits.depth));
  LinkLaunches(trace);
  CloseFrames(trace);
  MakeUpAddresses(trace);
  EndKernelsInStreamOrder(trace);
  PlaceDeviceClocks(trace);
  MeasureExtents(trace);
  return absl::OkStatus();
}

}  // namespace tracegraph
