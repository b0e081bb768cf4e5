#include "analyzer/analysis/time_model.h"

#include <utility>

#include "analyzer/analysis/ranks/joint_replay.h"
#include "analyzer/base/format.h"

namespace tracegraph {
namespace {

// If more than 1/N of the GPU work or the step's time is missing, the missing part could be the critical path.
constexpr size_t kToleratedOneIn = 20;

bool Computes(const Trace& trace, const Edge& edge) {
  return edge.cause == Cause::kWork && trace.ops[edge.op].kind != OpKind::kCopy && !trace.ops[edge.op].communication;
}

std::map<int64_t, Nanos> ComputeTimes(const Trace& trace, const Graph& graph) {
  std::map<int64_t, std::vector<Interval>> work;
  for (const Edge& edge : graph.edges) {
    if (Computes(trace, edge)) work[trace.ops[edge.op].queue.device].push_back(graph.TimeOf(edge));
  }
  std::map<int64_t, Nanos> times;
  for (auto& [device, intervals] : work) times[device] = IntervalSet(std::move(intervals)).LengthWithin(graph.window);
  return times;
}

// The busiest GPU's compute time, minus the time that the edits removed from its kernels.
Nanos ComputeLeft(const StepGraph& step, Lags& lags) {
  std::map<int64_t, Nanos> left = step.compute_ns;
  if (left.empty()) return 0;
  ForEachLag(step, lags, [&](const Edge& edge, Nanos lag) {
    if (lag >= edge.lag || !Computes(step.trace(), edge)) return;
    Nanos& time = left[step.trace().ops[edge.op].queue.device];
    time -= std::min(time, edge.lag - lag);
  });
  Nanos most = 0;
  for (const auto& [device, time] : left) most = std::max(most, time);
  return most;
}

}  // namespace

bool IsInCall(const StepGraph& step, const Edge& edge) {
  if (edge.cause != Cause::kLaunch) return edge.cause == Cause::kCall;
  return step.graph.TimeOf(edge).end < step.trace().calls[edge.call].time.end + kLongestLatency;
}

bool IsUnexplained(const StepGraph& step, const Edge& edge, Nanos length) {
  if (edge.cause == Cause::kUnrecorded && !edge.op) return true;
  if (length < kLongestLatency) return false;
  if (edge.cause == Cause::kLaunch) return !IsInCall(step, edge);
  // A copy's call stages its data after the wait.
  if (edge.cause == Cause::kSync) return !step.trace().calls[edge.call].has_work;
  return edge.cause == Cause::kStream || edge.cause == Cause::kUnrecorded ||
         (edge.cause == Cause::kCall && schema::WaitsForDevice(step.trace().calls[edge.call].role));
}

std::optional<std::string> WhyNoReplay(const Scope& scope) {
  const Trace& trace = scope.trace();
  for (const DeviceClock& clock : trace.device_clocks) {
    if (clock.clash > scope.windows().length() / static_cast<Nanos>(kToleratedOneIn))
      return "a device's clock contradicts the host's";
  }
  if (!trace.has_timeline) return "the input has totals and no events";
  if (!trace.ops.empty() && trace.calls.empty()) return "no launch was recorded";
  if (!trace.unplaced_busy.empty()) return "device work is on a clock of its own";
  size_t missing = 0;
  for (const OpId id : scope.ops()) missing += trace.ops[id].timed ? 0 : 1;
  for (const CallId id : scope.calls()) missing += trace.calls[id].lacks_work ? 1 : 0;
  if (missing * kToleratedOneIn <= scope.ops().size()) return std::nullopt;
  return Counted(static_cast<int64_t>(missing), "launch has", "launches have") + " no timed work";
}

std::optional<TimeModel> TimeModel::Of(const Selection& selection, Gaps& why_not) {
  for (const auto& [scope, digest] : selection.ranks) {
    if (const std::optional<std::string> reason = digest != nullptr ? "a digest has no events" : WhyNoReplay(*scope)) {
      why_not.Add(gap::kCannotReplay, "the step cannot be replayed: " + *reason);
      return std::nullopt;
    }
  }
  TimeModel model;
  for (const Scope& scope : selection.scopes) {
    std::vector<StepGraph>& graphs = model.ranks_.emplace_back();
    graphs.reserve(scope.steps().size());
    Nanos wall = 0;
    for (const Step& step : scope.steps()) {
      StepGraph& added = graphs.emplace_back(StepGraph{&scope, &step, BuildGraph(scope, step)});
      added.measured = ReplayGraph(added.graph, MeasuredLags(added.graph));
      added.compute_ns = ComputeTimes(scope.trace(), added.graph);
      wall += added.measured.wall_ns;
    }
    if (wall <= model.wall_ns_) continue;
    model.wall_ns_ = wall;
    model.slowest_ = model.ranks_.size() - 1;
  }
  return model;
}

void TimeModel::Link(const Job& job) { LinkRanks(job, ranks_); }

Outcome TimeModel::After(std::span<const Edit> edits, NewOverlap overlap, bool with_path) const {
  std::vector<Outcome> outcomes(ranks_.size());
  for (size_t number = 0; number < ranks_.front().size(); ++number) {
    std::vector<const StepGraph*> steps;
    std::vector<Lags> lags;
    for (const std::vector<StepGraph>& rank : ranks_) {
      const StepGraph& step = *steps.emplace_back(&rank[number]);
      lags.push_back(MeasuredLags(step.graph));
      for (const Edit& edit : edits) edit(step, lags.back());
    }
    const JointReplay joint(steps, lags);
    for (size_t rank = 0; rank < ranks_.size(); ++rank) {
      const Replay replay = ReplayGraph(steps[rank]->graph, lags[rank], with_path);
      outcomes[rank].wall_ns +=
          std::max(replay.wall_ns, overlap == NewOverlap::kFree ? 0 : ComputeLeft(*steps[rank], lags[rank]));
      if (with_path) joint.AddPath(rank, replay, outcomes[rank].path);
    }
  }
  return std::move(*std::ranges::max_element(outcomes, {}, &Outcome::wall_ns));
}

Gaps TimeModel::gaps() const {
  int64_t inferred = 0;
  Nanos unexplained = 0;
  Nanos in_graph_launches = 0;
  for (const StepGraph& step : slowest()) {
    inferred += step.graph.inferred_waits;
    for (const auto& [edge, length] : step.measured.critical_path) {
      if (IsUnexplained(step, *edge, length)) unexplained += length;
      if (IsInCall(step, *edge) && step.trace().capture &&
          step.trace().calls[edge->call].role == schema::ApiRole::kGraphLaunch)
        in_graph_launches += length;
    }
  }
  Gaps gaps;
  if (unexplained > wall_ns_ / static_cast<Nanos>(kToleratedOneIn)) {
    gaps.Add(gap::kUnexplainedTime,
             fmt::format("for {} of the critical path ({}), the trace does not show what is being waited for",
                         FormatPercent(static_cast<double>(unexplained), static_cast<double>(wall_ns_)),
                         FormatDuration(unexplained)));
  }
  if (in_graph_launches > wall_ns_ / static_cast<Nanos>(kToleratedOneIn)) {
    gaps.Add(gap::kGraphLaunchCost,
             fmt::format("graph launches take {} of the critical path ({}), and tracing each node can slow them",
                         FormatPercent(static_cast<double>(in_graph_launches), static_cast<double>(wall_ns_)),
                         FormatDuration(in_graph_launches)));
  }
  gaps.Count(gap::kInferredWaits, inferred, "wait",
             "for something that the trace does not name, inferred from times or left out");
  return gaps;
}

}  // namespace tracegraph
