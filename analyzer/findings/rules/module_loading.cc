// Kernels are loaded or compiled inside the step.

#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

// CUDA loads a kernel, or compiles it from PTX, inside its first launch. A dump has CUPTI's records of that. In any
// other trace, a first launch that is slow is taken to have done it.
Nanos LoadingIn(const StepGraph& step, const Edge& edge) {
  if (edge.cause != Cause::kCall && edge.cause != Cause::kLaunch) return 0;
  const Call& call = step.trace().calls[edge.call];
  if (call.role == schema::ApiRole::kModuleLoad) return edge.lag;
  const Interval time = step.graph.TimeOf(edge);
  if (!step.trace().capture && edge.lag >= kLongestLatency && call.role == schema::ApiRole::kKernelLaunch &&
      step.scope->index().IsFirstLaunch(edge.call))
    return std::max<Nanos>(std::min(time.Overlap(call.time), edge.lag) - kUsualCall, 0);
  return std::min(step.scope->index().LoadingTime(call.thread).LengthWithin(time), edge.lag);
}

Findings FindModuleLoading(const RuleInput& c) {
  Nanos total = 0;
  Nanos in_launches = 0;
  PathTally paths;
  for (const StepGraph& step : c.model().slowest()) {
    for (const Edge& edge : step.graph.edges) {
      const Nanos time = edge.cause == Cause::kCall ? LoadingIn(step, edge) : 0;
      total += time;
      if (time > 0 && !step.trace().capture && step.trace().calls[edge.call].has_work) in_launches += time;
      if (time > 0) paths.Add(edge.path, time);
    }
  }
  if (total == 0) return {};
  const PathId path = paths.Heaviest(c.paths());
  return {{.code = "module_loading",
           .path = path,
           .message = 2 * in_launches > total
                          ? fmt::format("The first launches of kernels take {} inside the launch call, as when CUDA "
                                        "loads or compiles them, mostly {}",
                                        FormatDuration(total), Where(c.paths(), path))
                          : fmt::format("Kernels are loaded or compiled inside the step: {}, mostly {}",
                                        FormatDuration(total), Where(c.paths(), path)),
           .advice = "If only early steps do this, warm up before profiling, or look at a later one. Otherwise new "
                     "shapes keep bringing new "
                     "kernels: warm them up first, or set CUDA_MODULE_LOADING=EAGER",
           .query = {.kind = "api"},
           .evidence = {{"loading_ns", total}},
           .assumes = "every module is loaded already",
           .fix = [](const StepGraph& step, Lags& lags) {
             ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
               if (lag > 0) lag -= std::min(lag, LoadingIn(step, edge));
             });
           }}};
}

}  // namespace

Rule ModuleLoadingRule() {
  return {.find = FindModuleLoading,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches},
          .claims = true};
}

}  // namespace tracegraph
