#include "analyzer/analysis/launch_stats.h"

#include <algorithm>
#include <ranges>

namespace tracegraph {

std::vector<Launch> FindLaunches(const StepGraph& step) {
  const Trace& trace = step.trace();
  std::vector<Launch> launches;
  for (const Edge& edge : step.graph.edges) {
    if (edge.cause != Cause::kWork || !trace.ops[edge.op].call) continue;
    const DeviceOp& op = trace.ops[edge.op];
    if (launches.empty() || launches.back().call != op.call) {
      // There is no launch edge if the timestamps put the work before its launch. Such work did not wait in a queue.
      const Edge* binding = step.graph.BindingEdge(edge.from);
      launches.push_back(
          {.call = op.call,
           .path = edge.path,
           .work_start = op.time.start,
           .queued_ns = std::max<Nanos>(op.time.start - trace.calls[op.call].time.end, 0),
           .starved = (binding != nullptr && binding->cause == Cause::kLaunch) || op.time.start < op.launched_at});
    }
    ++launches.back().operations;
    launches.back().device_ns += op.time.length();
  }
  return launches;
}

SequenceRepeats CompareLaunchSequences(const StepIndex& index, const Step& step) {
  const Trace& trace = index.trace();
  const auto same = [&trace](size_t one, size_t other) {
    const DeviceOp& a = trace.ops[OpId(one)];
    const DeviceOp& b = trace.ops[OpId(other)];
    return a.kind == b.kind && a.bytes == b.bytes && a.grid == b.grid && a.block == b.block &&
           (a.name == b.name || trace.names[a.name] == trace.names[b.name]);
  };
  SequenceRepeats repeats;
  // Every analysed step asks, so only its neighbours are compared.
  constexpr size_t kMostCompared = 32;
  const auto first =
      std::ranges::lower_bound(index.list().steps, step.number - int64_t{kMostCompared}, {}, &Step::number);
  for (const Step& other : std::ranges::subrange(first, index.list().steps.end())) {
    if (repeats.compared == int64_t{kMostCompared} || other.number > step.number + int64_t{kMostCompared}) break;
    if (other.number == step.number || other.state != schema::StepState::kCaptured || !other.window) continue;
    ++repeats.compared;
    if (std::ranges::equal(index.RowsOf(step).ops, index.RowsOf(other).ops, same)) ++repeats.same;
  }
  return repeats;
}

}  // namespace tracegraph
