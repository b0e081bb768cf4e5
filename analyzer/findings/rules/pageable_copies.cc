// Copies to or from pageable memory block the host, and pass through a staging buffer.

#include "analyzer/analysis/host_waits.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

Edit PinMemory(double factor) {
  return [factor](const StepGraph& step, Lags& lags) {
    std::vector<CallId> calls;
    for (const HostWait& wait : FindHostWaits(step)) {
      if (wait.for_pageable_copy) calls.push_back(wait.call);
    }
    Unblock(step, calls, lags);
    ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
      if (edge.cause == Cause::kWork && IsPageableTransfer(step.trace().ops[edge.op])) Scale(lag, factor);
    });
  };
}

Findings FindPageableCopies(const RuleInput& c) {
  const Scope& scope = c.slowest();
  Stats copies;
  int64_t bytes = 0;
  PathTally paths;
  for (const OpId id : scope.ops()) {
    const DeviceOp& op = c.slowest().trace().ops[id];
    if (!op.timed || !op.call || !IsPageableTransfer(op)) continue;
    copies.Add(op.time.length());
    bytes = op.bytes < 0 || bytes < 0 ? kUnknown : SaturatingSum(bytes, std::min(op.bytes, kLargestTime));
    paths.Add(scope.PlaceOf(id).path, op.time.length() + c.slowest().trace().calls[op.call].time.length());
  }
  if (copies.count == 0) return {};
  const PathId path = paths.Heaviest(c.paths());
  return {
      {.code = "pageable_copies",
       .path = path,
       .message = fmt::format("{} of pageable memory {} the host{}, {}{}", Counted(copies.count, "copy", "copies"),
                              copies.count == 1 ? "blocks" : "block", bytes < 0 ? "" : " (" + FormatBytes(bytes) + ")",
                              copies.count == 1 ? "" : "mostly ", Where(c.paths(), path)),
       .advice = "Use pinned memory and asynchronous copies (pin_memory=True with non_blocking=True, or "
                 "cudaMallocHost with cudaMemcpyAsync), and make constants on the GPU once",
       .query = {.kind = "copies"},
       .evidence = {{"count", copies.count},
                    {"bytes", bytes < 0 ? Figure() : Figure(bytes)},
                    {"copy_ns", copies.total}},
       .assumes = "the host does not wait for these copies, and they run twice as fast",
       .fix = PinMemory(0.5),
       .ceiling = PinMemory(0)}};
}

}  // namespace

Rule PageableCopiesRule() {
  return {.find = FindPageableCopies,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches, Evidence::kDeviceWork, Evidence::kWaits, Evidence::kCopyMemory},
          .claims = true};
}

}  // namespace tracegraph
