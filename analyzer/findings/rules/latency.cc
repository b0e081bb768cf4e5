// Many short gaps before kernels and after syncs, which together are a large part of the step.

#include "analyzer/base/format.h"
#include "analyzer/findings/rule.h"
#include "analyzer/findings/rules.h"

namespace tracegraph {
namespace {

bool IsLatency(const StepGraph& step, const Edge& edge) {
  return (edge.cause == Cause::kLaunch || edge.cause == Cause::kStream || edge.cause == Cause::kSync ||
          edge.cause == Cause::kQueueFull || edge.cause == Cause::kUnrecorded) &&
         !IsUnexplained(step, edge, edge.lag);
}

Edit ScaleLatency(const RuleInput& c, double factor) {
  return c.OnUnclaimed([factor](const StepGraph& step, Lags& lags) {
    ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
      if (IsLatency(step, edge)) Scale(lag, factor);
    });
  });
}

Findings FindLatency(const RuleInput& c) {
  Stats gaps;
  Nanos between_kernels = 0;
  PathTally paths;
  c.ForEachUnclaimedPiece([&](const StepGraph& step, const Edge& edge, Nanos length) {
    if (!IsLatency(step, edge)) return;
    gaps.Add(length);
    between_kernels += edge.cause == Cause::kStream ? length : 0;
    paths.Add(edge.path, length);
  });
  if (gaps.total <= c.large()) return {};
  const bool queued = 2 * between_kernels >= gaps.total;
  return {{.code = "latency",
           .path = paths.Heaviest(c.paths()),
           .message = fmt::format(
               "{} take {}, {} each on average",
               queued ? "Gaps between kernels that are already queued" : "The latencies of launches and syncs",
               ShareOfStep(c, gaps.total), FormatDuration(gaps.mean().value_or(0))),
           .advice = queued ? "Run fewer and larger kernels, by fusing them or with a larger batch"
                            : "Sync less often, so that the next work is queued before the GPU needs it",
           .query = {.kind = "critical-path"},
           .evidence = {{"count", gaps.count}, {"critical_ns", gaps.total}},
           .assumes = "there are half as many of them",
           .fix = ScaleLatency(c, 0.5),
           .ceiling = ScaleLatency(c, 0),
           .owned_ns = gaps.total}};
}

}  // namespace

Rule LatencyRule() {
  return {.find = FindLatency, .category = Category::kSpeed, .basis = Basis::kReplay, .needs = {Evidence::kDeviceWork}};
}

}  // namespace tracegraph
