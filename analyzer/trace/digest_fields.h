// The digest's format, once for its writer and its reader. Each calls `field(name, member)` for every member.
#pragma once

#include "analyzer/trace/digest.h"

namespace tracegraph {

// Written as a string, since it passes 2^53.
struct WideNumber {
  std::optional<int64_t>& value;
};

void Describe(Interval& x, auto& field) { field("start_ns", x.start)("end_ns", x.end); }
void Describe(Stats& x, auto& field) { field("count", x.count)("total_ns", x.total)("min_ns", x.min)("max_ns", x.max); }
void Describe(Gap& x, auto& field) {
  field("code", x.code)("message", x.message)("advice", x.advice)("count", x.count);
}
void Describe(Activity& x, auto& field) { field("path", x.path)("name", x.name)("time_ns", x.time); }
void Describe(RequestSpan& x, auto& field) { field("key", x.key)("caller", x.caller)("time", x.time); }
void Describe(DigestedTotal& x, auto& field) { field("name", x.name)("time", x.time); }
void Describe(DigestedMemory::Peak& x, auto& field) { field("device", x.device)("bytes", x.bytes); }

void Describe(Provenance& x, auto& field) {
  WideNumber base{x.base_ns};
  field("format", x.format)("simulated", x.simulated)("base_ns", base)("clock", x.clock)("phase", x.phase);
  field("command", x.command)("tags", x.tags)("time", x.time)("host", x.host)("pid", x.pid)("job", x.job);
  field("rank", x.rank)("world_size", x.world_size)("driver_version", x.driver_version);
  field("cuda_version", x.cuda_version)("cupti_version", x.cupti_version);
}

void Describe(DigestedStep& x, auto& field) {
  field("number", x.number)("state", x.state)("host", x.host)("window", x.window);
}

void Describe(DeviceBreakdown& x, auto& field) {
  field("device", x.device)("busy_ns", x.busy)("compute_ns", x.compute)("comm_ns", x.comm);
  field("exposed_comm_ns", x.exposed_comm)("copy_ns", x.copy)("exposed_copy_ns", x.exposed_copy)("idle_ns", x.idle);
}

void Describe(DigestedMemory& x, auto& field) {
  field("of_tensors", x.of_tensors)("device_peaks", x.device_peaks)("host_peak_bytes", x.host_peak);
  field("outliving_bytes", x.outliving_bytes)("freed_older_bytes", x.freed_older_bytes);
}

void Describe(DeviceClockFacts& x, auto& field) {
  field("device", x.device)("state", x.state)("shift_ns", x.shift)("low_ns", x.low)("high_ns", x.high);
  field("conflict", x.conflict);
}

void Describe(RankCollective& x, auto& field) {
  field("kind", x.kind)("group", x.group)("sequence", x.sequence)("bytes", x.bytes);
  field("bytes_per_rank", x.bytes_per_rank)("group_size", x.group_size)("root", x.root)("time", x.time);
  field("ended", x.ended)("on_host", x.on_host)("pairs", x.pairs)("proves", x.proves)("update_key", x.step_key);
  field("path", x.path)("lead_up", x.lead_up);
}

void Describe(RankFacts& x, auto& field) {
  field("resolution_ns", x.resolution)("window", x.window)("host_start_ns", x.host_start)("device", x.device);
  field("device_clocks", x.device_clocks)("collectives", x.parts)("tail", x.tail)("links", x.enclosures);
}

void Describe(Digest& x, auto& field) {
  field("follow", x.follow)("provenance", x.provenance)("gpus", x.gpus)("device_tracing", x.device_tracing);
  field("mode", x.mode)("marker", x.marker)("basis", x.basis)("first", x.first)("count", x.count)("updates", x.steps);
  field("spans", x.spans)("calls", x.calls)("copies", x.copies)("fills", x.fills)("graphs", x.graphs);
  field("kernels", x.kernels)("devices", x.devices)("memory", x.memory)("gaps", x.gaps)("facts", x.facts);
}

}  // namespace tracegraph
