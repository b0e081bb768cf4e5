// Kernels are loaded or compiled inside the step.

#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

// How much of an edge is spent loading or compiling kernels. Lazy loading and compilation happen inside a launch, and
// only CUPTI's overhead records show them.
Nanos LoadingIn(const StepGraph& step, const Edge& edge) {
  if (edge.cause != Cause::kCall && edge.cause != Cause::kLaunch) return 0;
  const Call& call = step.trace().calls[edge.call];
  if (call.role == schema::ApiRole::kModuleLoad) return edge.lag;
  return std::min(step.scope->index().LoadingTime(call.thread).LengthWithin(step.graph.TimeOf(edge)), edge.lag);
}

Findings FindModuleLoading(const RuleInput& c) {
  Nanos total = 0;
  PathTally paths;
  for (const StepGraph& step : c.model().slowest()) {
    for (const Edge& edge : step.graph.edges) {
      const Nanos time = edge.cause == Cause::kCall ? LoadingIn(step, edge) : 0;
      total += time;
      if (time > 0) paths.Add(edge.path, time);
    }
  }
  if (total == 0) return {};
  const PathId path = paths.Heaviest(c.paths());
  return {{.code = "module_loading",
           .path = path,
           .message = fmt::format("Kernels are loaded or compiled inside the update: {}, mostly {}",
                                  FormatDuration(total), Where(c.paths(), path)),
           .advice = "If only early updates do this, look at a later one. Otherwise new shapes keep bringing new "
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
