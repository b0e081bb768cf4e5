#include "analyzer/analysis/launch_stats.h"

#include <algorithm>
#include <tuple>

namespace tracegraph {

std::vector<Launch> FindLaunches(const UpdateGraph& update) {
  const Trace& trace = update.trace();
  std::vector<Launch> launches;
  for (const Edge& edge : update.graph.edges) {
    if (edge.cause != Cause::kWork || !trace.ops[edge.op].call) continue;
    const DeviceOp& op = trace.ops[edge.op];
    if (launches.empty() || launches.back().call != op.call) {
      // No edge comes from the launch where the clocks put the work before it. Such work did not wait in a queue.
      const Edge* binding = update.graph.BindingEdge(edge.from);
      launches.push_back(
          {.call = op.call,
           .path = edge.path,
           .queued_ns = std::max<Nanos>(op.time.start - trace.calls[op.call].time.end, 0),
           .starved = (binding != nullptr && binding->cause == Cause::kLaunch) || op.time.start < op.launched_at});
    }
    ++launches.back().operations;
    launches.back().device_ns += op.time.length();
  }
  return launches;
}

SequenceRepeats CompareLaunchSequences(const Trace& trace, const UpdateList& list, const Update& update) {
  const auto identity = [&trace](size_t row) {
    const DeviceOp& op = trace.ops[OpId(row)];
    return std::tuple(op.kind, trace.names[op.name], op.grid, op.block, op.bytes);
  };
  SequenceRepeats repeats;
  for (const Update& other : list.updates) {
    if (other.number == update.number || other.state != schema::UpdateState::kCaptured || !other.window) continue;
    ++repeats.compared;
    if (std::ranges::equal(OpsLaunchedIn(trace, update.owns), OpsLaunchedIn(trace, other.owns), {}, identity, identity))
      ++repeats.same;
  }
  return repeats;
}

}  // namespace tracegraph
