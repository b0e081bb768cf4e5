#include "analyzer/analysis/call_waits.h"

#include <algorithm>

namespace tracegraph {
namespace {

using schema::ApiRole;

// The driver's queue holds up to about a thousand launches, and fewer with large parameters.
constexpr size_t kDeepQueue = 128;
// The GPU's clock is converted to the host's by interpolation, which can be off by this much.
constexpr Nanos kClockClash = 20'000;
// No call that does not wait takes this long, and a thread wakes well within it.
constexpr Nanos kBlockedCall = 100'000;
// A long wait ends just after some work if it does within this part of its length.
constexpr Nanos kWakesOneIn = 10;

}  // namespace

NodeId CallWaits::RoomFor(const Call& call) {
  if (!call.has_work || call.time.length() <= kUnexplainedDelay ||
      !streams_.IsQueueDeeperThan(kDeepQueue, call.time.end))
    return {};
  return streams_.LastEndWithin(call.time.start, call.time.end);
}

// The call is known to have waited for `node`, so a clash between the clocks is settled in its favour.
NodeId CallWaits::DoneBy(NodeId node, const Call& call) {
  if (!node || TimeOf(node) > call.time.end + kClockClash) return {};
  streams_.PullBack(node, call.time.end);
  return node;
}

// An upload from pageable memory first waits for its stream. It returns once the data is staged, which may be before
// its own copy ends. Any other copy that blocks ends before its call does.
void CallWaits::AddCopyWaits(const Call& call, const StreamModel::Added& work, std::vector<NodeId>& awaited) {
  const DeviceOp& op = trace_.ops[work.op];
  const bool pageable = op.source == schema::MemoryKind::kPageable || op.destination == schema::MemoryKind::kPageable;
  const bool blocks = call.role == ApiRole::kBlockingCopy || pageable;
  if (blocks && (op.time.end <= call.time.end || op.direction == schema::CopyDirection::kDeviceToHost)) {
    if (const NodeId end = DoneBy(work.end, call)) awaited.push_back(end);
  }
  if (!awaited.empty() || !work.queued_behind) return;
  // A small upload does not wait, and earlier work may end during it by chance.
  const Nanos waited = TimeOf(work.queued_behind) - call.time.start;
  if (waited > (blocks ? kUnexplainedDelay : kBlockedCall) && TimeOf(work.queued_behind) <= call.time.end)
    awaited.push_back(work.queued_behind);
}

// A long wait that nothing recorded explains waited for the work that ended as it returned. The trace may not name its
// event, or the work may be on a graph's internal stream, or on a stream that the default stream waits for.
void CallWaits::Infer(const Call& call, std::vector<NodeId>& awaited) {
  const Nanos just_before =
      std::max(call.time.start, call.time.end - std::max(kBlockedCall, call.time.length() / kWakesOneIn));
  if (call.time.length() <= kUnexplainedDelay ||
      std::ranges::any_of(awaited, [&](NodeId node) { return TimeOf(node) > just_before; }))
    return;
  NodeId found;
  if (call.time.length() > kBlockedCall) {
    const std::vector<NodeId> just_after = streams_.frontiers().Between(call.time.end, call.time.end + kClockClash);
    if (!just_after.empty()) found = DoneBy(just_after.front(), call);
  }
  if (!found) found = streams_.LastEndWithin(just_before, call.time.end);
  if (found) awaited.push_back(found);
}

std::vector<NodeId> CallWaits::Of(const Call& call, const std::optional<StreamModel::Added>& work) {
  std::vector<NodeId> awaited;
  if (work && trace_.ops[work->op].kind == OpKind::kCopy && call.role != ApiRole::kGraphLaunch) {
    AddCopyWaits(call, *work, awaited);
    if (awaited.empty() && call.role == ApiRole::kBlockingCopy && call.time.length() > kBlockedCall)
      Infer(call, awaited);
  } else if (work) {
    // A launch blocks under CUDA_LAUNCH_BLOCKING=1, and on some other accelerators. A short kernel can also end within
    // a slow launch by chance.
    const Interval ran = trace_.ops[work->op].time;
    if (ran.length() > kUnexplainedDelay && 2 * ran.length() > call.time.length() && ran.end <= call.time.end)
      awaited.push_back(work->end);
  } else if (schema::WaitsForDevice(call.role)) {
    const std::optional<NodeId> named = streams_.NamedTarget(call);
    if (const NodeId target = DoneBy(named.value_or(NodeId()), call)) awaited.push_back(target);
    if (!named) {
      writer_.graph().inferred_waits += call.role == ApiRole::kDeviceSync ? 0 : 1;
      awaited = streams_.AllDoneBy(call.time.end);
    }
    if (!named || call.time.length() > kBlockedCall) Infer(call, awaited);
  } else if (call.role == ApiRole::kFree) {  // A free waits for the GPU, unless it frees nothing.
    awaited = streams_.frontiers().Between(call.time.start - 1, call.time.end - 1);
  }
  return awaited;
}

NodeId CallWaits::Of(const Polling& loop) {
  NodeId drained = streams_.frontiers().LastBy(loop.ended.end);
  if (drained && TimeOf(drained) <= loop.ended.start) drained = {};
  return drained || !loop.certain ? drained
                                  : streams_.LastEndWithin(loop.ended.start, trace_.calls[loop.last].time.end);
}

}  // namespace tracegraph
