#include "analyzer/analysis/host_waits.h"

#include <algorithm>
#include <map>
#include <utility>

#include "analyzer/analysis/graph_writer.h"
#include "analyzer/analysis/idle.h"

namespace tracegraph {
namespace {

using schema::ApiRole;

constexpr int64_t kLargestValueBytes = 64 << 10;

struct Seen {
  PathId path;
  Nanos awaited_end = -kLargestTime;
  Nanos returned = -kLargestTime;  // A polling loop goes on after its first call.
  bool waits = false;
  bool pageable = false;
  bool launches = false;
};

std::map<CallId, Seen> CallsOf(const StepGraph& step) {
  const Trace& trace = step.trace();
  std::map<CallId, Seen> calls;
  for (const Edge& edge : step.graph.edges) {
    if (!edge.call || edge.cause == Cause::kQueueFull || trace.calls[edge.call].role == ApiRole::kFree) continue;
    const ApiRole role = trace.calls[edge.call].role;
    const bool waits = edge.cause == Cause::kSync || schema::WaitsForDevice(role);
    if (!waits && edge.cause != Cause::kLaunch) continue;
    Seen& seen = calls[edge.call];
    seen.path = edge.path;
    seen.waits |= waits;
    if (edge.cause == Cause::kSync) seen.returned = step.graph.TimeOf(edge).end;
    if (edge.cause == Cause::kSync) seen.awaited_end = std::max(seen.awaited_end, step.graph.TimeOf(edge).start);
    if (edge.cause != Cause::kLaunch) continue;
    seen.launches = true;
    seen.pageable |= IsPageableTransfer(trace.ops[edge.op]);
  }
  return calls;
}

}  // namespace

bool IsPageableTransfer(const DeviceOp& op) {
  using enum schema::CopyDirection;
  if (op.kind != OpKind::kCopy) return false;
  if (op.direction == kHostToDevice) return op.source == schema::MemoryKind::kPageable;
  return op.direction == kDeviceToHost && op.destination == schema::MemoryKind::kPageable &&
         op.bytes > kLargestValueBytes;
}

std::vector<HostWait> FindHostWaits(const StepGraph& step) {
  const IntervalSet holes = AnyBusyTime(step).HolesWithin(step.graph.window);

  std::vector<HostWait> waits;
  absl::flat_hash_map<ThreadId, PathId> after_pageable;  // Where the thread's last launch was such a copy.
  absl::flat_hash_map<ThreadId, Nanos> waits_until;
  Nanos charged_up_to = -kLargestTime;
  for (const auto& [id, seen] : CallsOf(step)) {
    const Call& call = step.trace().calls[id];
    PathId& copy_path = after_pageable[call.thread];
    const bool pageable = seen.pageable || (!seen.launches && copy_path == seen.path);
    copy_path = seen.pageable ? seen.path : PathId();
    // The driver's sync under the runtime's is the same wait.
    Nanos& waiting_until = waits_until.try_emplace(call.thread, -kLargestTime).first->second;
    if ((!seen.waits && !pageable) || call.time.start < waiting_until) continue;
    waiting_until = call.time.end;
    HostWait& wait =
        waits.emplace_back(HostWait{id, seen.path, std::max<Nanos>(seen.awaited_end - call.time.start, 0)});
    wait.for_pageable_copy = pageable;
    const auto hole = std::ranges::upper_bound(holes.pieces(), seen.awaited_end, {}, &Interval::end);
    if (wait.waited == 0 || hole == holes.pieces().end() ||
        hole->start > std::max(call.time.end, seen.returned) + kUnexplainedDelay)
      continue;
    if (hole->end > std::exchange(charged_up_to, std::max(charged_up_to, hole->end))) wait.idle = hole->length();
  }
  return waits;
}

void Unblock(const StepGraph& step, std::span<const CallId> calls, Lags& lags) {
  ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
    if ((edge.cause != Cause::kSync && edge.cause != Cause::kCall) || !std::ranges::binary_search(calls, edge.call))
      return;
    const Nanos left = step.trace().calls[edge.call].has_work ? step.graph.Typical(Cause::kCall) : 0;
    lag = edge.cause == Cause::kSync ? kRemovedEdge : std::min(lag, left);
  });
}

}  // namespace tracegraph
