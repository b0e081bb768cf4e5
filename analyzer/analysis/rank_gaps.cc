#include "analyzer/analysis/rank_gaps.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "analyzer/base/format.h"
#include "schema/dump.h"

namespace tracegraph {
namespace {

bool ExplainsNoDevice(const Gap& gap) {
  using enum schema::CaptureGap;
  const std::optional<schema::CaptureGap> code = schema::ParseEnum<schema::CaptureGap>(gap.code);
  return code && (*code <= kCuptiFailed || code == kNotTraced);
}

void AddDeviceGaps(const Scope& scope, Gaps& gaps) {
  const Trace& trace = scope.trace();
  int64_t untimed = 0;
  int64_t orphans = 0;
  int64_t early = 0;
  Nanos earliest = 0;
  for (const OpId id : scope.ops()) {
    const DeviceOp& op = trace.ops[id];
    untimed += op.timed ? 0 : 1;
    orphans += op.call ? 0 : 1;
    if (!op.timed || !op.call || op.time.start >= op.launched_at) continue;
    ++early;
    earliest = std::max(earliest, op.launched_at - op.time.start);
  }
  int64_t lacking = 0;
  int64_t lacking_graphs = 0;
  for (const CallId id : scope.calls()) {
    const Call& call = trace.calls[id];
    if (call.lacks_work) ++(call.role == schema::ApiRole::kGraphLaunch && !trace.capture ? lacking_graphs : lacking);
  }
  gaps.Count(gap::kGraphWorkMissing, lacking_graphs, "graph launch",
             "without device work, so the GPU was busier than shown");
  if (trace.calls.empty() && orphans > 0) {
    orphans = 0;  // The `no_calls` gap covers all of them.
    gaps.Add(gap::kNoCalls,
             "no launch was recorded, so device work belongs to no span, and to a step only by its time");
  }
  gaps.Count(gap::kUntimedWork, untimed, "device operation", "without usable times, left out of all totals");
  gaps.Count(gap::kWorkWithoutLaunch, orphans, "device operation", "without a launch record, counted under no span");
  gaps.Count(gap::kLaunchWithoutWork, lacking, "launch", "without a device record");
  gaps.Count(gap::kDeviceClockSkew, early, "device operation",
             fmt::format("stamped up to {} before the launch", FormatDuration(earliest)));
}

std::string AdviceForPartialStep(const Scope& scope) {
  const StepList& list = scope.list();
  const bool has_earlier = std::ranges::any_of(
      list.steps, [](const Step& step) { return step.window && step.state != schema::StepState::kPartial; });
  // If the marker range was closed, --range would give the step an end.
  const SpanId marker = scope.steps().back().marker;
  const bool range_ends =
      list.mode == schema::Mode::kBetween && marker && scope.trace().spans[marker].cut == schema::Cut::kNone;
  return std::string(has_earlier ? gap::kPartialUpdate.advice : "record one more step") +
         (range_ends ? ", or use --range" : "");
}

}  // namespace

Gaps GapsOf(const Scope& scope) {
  const Trace& trace = scope.trace();
  Gaps gaps = trace.gaps;
  if (trace.device_tracing) {
    AddDeviceGaps(scope, gaps);
    if (!trace.capture && trace.ops.empty() && !trace.calls.empty() && scope.reported().kernels.empty())
      gaps.Add(gap::kNoDeviceData, fmt::format("the trace has {} and no kernel, memcpy or memset",
                                               Counted(std::ssize(trace.calls), "API call")));
  } else if (std::ranges::none_of(gaps.all(), ExplainsNoDevice) && trace.has_timeline && trace.unplaced_busy.empty() &&
             scope.reported().kernels.empty()) {
    gaps.Add(gap::kNoDeviceData, "the trace has no device activity");
  }
  if (!trace.has_timeline) {
    gaps.Add(gap::kNoTimeline, "summary reports hold totals and no events, so there is no step time and no idle time");
  } else if (scope.spans().empty()) {
    gaps.Add(gap::kNoSpans, "the step has no spans");
  }
  const auto cut =
      std::ranges::count_if(scope.spans(), [&trace](SpanId id) { return trace.spans[id].cut != schema::Cut::kNone; });
  gaps.Count(gap::kSpansCut, cut, "span", "cut by the edge of the recording");
  if (const Step& first = scope.steps().front(); first.behind_missing_work && first.window) {
    gaps.Add(
        gap::kEarlierWorkMissing,
        fmt::format("the first launches wait {} for the GPU, as if behind earlier work that was cut from the trace",
                    FormatDuration(first.window->start - first.host.start)));
  }
  if (const Step& last = scope.steps().back(); last.state == schema::StepState::kPartial) {
    gaps.Add({std::string(gap::kPartialUpdate.code),
              fmt::format("step {} has no end marker, so it runs to the last event", last.number),
              AdviceForPartialStep(scope)});
  }
  if (trace.provenance.phase == "train" && trace.gradients.empty() && !gaps.Has(gap::kNoGradients) &&
      !gaps.Has(gap::kNoProbedUpdate) && !gaps.Has(gap::kGraphedUpdate))
    gaps.Add(gap::kNoGradients, "no gradients recorded");
  if (trace.memory_tracing && trace.memory.empty()) {
    gaps.Add(gap::kNoAllocations, "nothing was allocated or freed during the capture, so peak memory is unknown");
  } else if (trace.device_tracing && trace.memory.empty()) {
    gaps.Add(gap::kNoMemory, "no memory events recorded, so peak memory is unknown");
  }
  return gaps;
}

}  // namespace tracegraph
