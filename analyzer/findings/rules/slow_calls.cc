// Single runtime or driver calls that take far longer than they should, without waiting for the GPU.
#include <algorithm>
#include <map>

#include "analyzer/base/format.h"
#include "analyzer/findings/rule.h"
#include "analyzer/findings/rules.h"

namespace tracegraph {
namespace {

using schema::ApiRole;

constexpr size_t kMostFunctions = 2;

struct SlowFunction {
  Nanos time = 0;
  Nanos longest = 0;
  ApiRole role{};
  PathTally paths;
};

// The function's name, if the edge is such a call's own time.
std::string_view SlowFunctionOf(const StepGraph& step, const Edge& edge) {
  if (edge.lag < kLongestLatency || !IsInCall(step, edge)) return {};
  const Call& call = step.trace().calls[edge.call];
  return call.time.length() >= kLongestLatency && !schema::WaitsForDevice(call.role) ? step.trace().names[call.name]
                                                                                     : "";
}

const char* AdviceForCall(ApiRole role) {
  switch (role) {
    case ApiRole::kKernelLaunch:
      return "A launch takes microseconds unless it loads or compiles its kernel, finds the queue full, or waits for a "
             "lock "
             "that another thread's CUDA call holds. Check what the other threads do then";
    case ApiRole::kGraphLaunch:
      return "A graph's first launch uploads it, which cudaGraphUpload can do earlier. A profiler that traces each "
             "node also "
             "slows every launch, so time the step without it";
    case ApiRole::kCopy:
    case ApiRole::kBlockingCopy:
      return "A copy's call is slow when it stages pageable memory, or waits for work that is not in the trace. Use "
             "pinned "
             "memory and an asynchronous copy";
    default:
      return "Make this call once, before the loop, or on a thread that launches nothing";
  }
}

Findings FindSlowCalls(const RuleInput& c) {
  std::map<std::string_view, SlowFunction> functions;
  c.ForEachUnclaimedPiece([&functions](const StepGraph& step, const Edge& edge, Nanos length) {
    const std::string_view name = SlowFunctionOf(step, edge);
    if (name.empty()) return;
    SlowFunction& function = functions[name];
    function.time += length;
    function.longest = std::max(function.longest, length);
    function.role = step.trace().calls[edge.call].role;
    function.paths.Add(edge.path, length);
  });
  Findings findings;
  for (const auto* entry : Largest(functions, kMostFunctions, c.least(), c.large())) {
    const auto& [name, function] = *entry;
    const PathId path = function.paths.Heaviest(c.paths());
    findings.push_back({.code = "slow_calls",
                        .subject = std::string(name),
                        .path = path,
                        .message = fmt::format("Slow calls of {} take {}, up to {} each, mostly {}", Shorten(name, 40),
                                               ShareOfStep(c, function.time), FormatDuration(function.longest),
                                               Where(c.paths(), path)),
                        .advice = AdviceForCall(function.role),
                        .query = {.kind = "api", .select = std::string(name)},
                        .evidence = {{"critical_ns", function.time}, {"longest_ns", function.longest}},
                        .assumes = "they take as long as a typical call",
                        .fix = c.OnUnclaimed([called = name](const StepGraph& step, Lags& lags) {
                          ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
                            if (SlowFunctionOf(step, edge) == called)
                              lag = std::min({lag, step.graph.Typical(edge.cause), kUsualCall});
                          });
                        }),
                        .owned_ns = function.time});
  }
  return findings;
}

}  // namespace

Rule SlowCallsRule() {
  return {.find = FindSlowCalls,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches},
          .claims = true};
}

}  // namespace tracegraph
