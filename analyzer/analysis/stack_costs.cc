#include "analyzer/analysis/stack_costs.h"

#include <algorithm>

#include "analyzer/analysis/stack_times.h"

namespace tracegraph {
namespace {

// The threads that run the steps or launch their work, or have a span that was asked for. The others mostly wait, and
// would fill the list.
std::vector<ThreadId> ThreadsOfSteps(const Scope& scope, const std::function<bool(PathId)>& picked) {
  Column<Thread, bool> works(scope.trace().threads.size(), false);
  for (const Step& step : scope.steps()) {
    if (step.thread) works[step.thread] = true;
  }
  for (const CallId id : scope.calls()) works[scope.trace().calls[id].thread] = true;
  if (!picked(Paths::kRoot)) {
    for (const SpanId id : scope.spans()) {
      if (picked(scope.PlaceOf(id).path)) works[scope.trace().spans[id].thread] = true;
    }
  }
  const bool none = std::ranges::count(works, true) == 0;
  std::vector<ThreadId> threads;
  std::ranges::copy_if(works.ids(), std::back_inserter(threads), [&](ThreadId id) { return none || works[id]; });
  return threads;
}

// The stretches of a thread's steps, from one edge of a span to the next, in which `picked` accepts its path.
std::vector<Interval> TimesIn(const Scope& scope, ThreadId thread, const std::function<bool(PathId)>& picked) {
  std::vector<Nanos> edges;
  std::vector<Interval> steps;
  for (const Step& step : scope.steps()) {
    edges.insert(edges.end(), {step.host.start, step.host.end});
    steps.push_back(step.host);
  }
  for (const SpanId id : scope.spans()) {
    const Span& span = scope.trace().spans[id];
    if (span.thread == thread) edges.insert(edges.end(), {span.time.start, span.time.end});
  }
  std::ranges::sort(edges);
  const IntervalSet in_steps(std::move(steps));
  std::vector<Interval> times;
  for (size_t i = 1; i < edges.size(); ++i) {
    const Interval time{edges[i - 1], edges[i]};
    if (in_steps.LengthWithin(time) > 0 && picked(scope.PathAt(thread, time.start))) times.push_back(time);
  }
  return times;
}

}  // namespace

std::map<SourceId, StackCost> CostsByStack(const Scope& scope, const ScopeSources& sources,
                                           const std::function<bool(PathId)>& picked) {
  const Trace& trace = scope.trace();
  std::map<SourceId, StackCost> costs;
  if (trace.frames.empty() && trace.samples.empty()) {
    absl::flat_hash_map<SpanId, Nanos> in_calls;
    for (const CallId id : scope.calls()) {
      const Call& call = trace.calls[id];
      if (call.correlation != kUnknown && trace.CallWith(call.correlation) != id) continue;
      in_calls[call.span] += call.time.length();
      if (picked(scope.PlaceOf(id).path)) costs[sources.Of(id)].host[{}] += call.time.length();
    }
    for (const SpanId id : scope.spans()) {
      if (picked(scope.PlaceOf(id).path))
        costs[sources.Of(id)].host[{}] += std::max<Nanos>(trace.spans[id].self_ns - in_calls[id], 0);
    }
  } else {
    for (const ThreadId thread : ThreadsOfSteps(scope, picked)) {
      StackTimes stacks;
      for (const Interval time : TimesIn(scope, thread, picked)) stacks.Add(trace, sources.index(), thread, time);
      for (const auto& [key, time] : stacks.ByStack()) costs[key.first].host[key.second] += time;
    }
  }
  for (const OpId id : scope.ops()) {
    const DeviceOp& op = trace.ops[id];
    if (op.kind != OpKind::kKernel || !op.timed || !picked(scope.PlaceOf(id).path)) continue;
    StackCost& cost = costs[sources.Of(id)];
    cost.kernel_ns += op.time.length();
    ++cost.kernels;
  }
  return costs;
}

}  // namespace tracegraph
