// Work that belongs before the loop: allocating memory from the driver, and loading modules.
#include "analyzer/findings/finding.h"

namespace tracegraph {
namespace {

using schema::ApiRole;

bool Allocates(const Trace& trace, const Edge& edge) {
  if (edge.cause != Cause::kCall && edge.cause != Cause::kSync) return false;
  return trace.calls[edge.call].role == ApiRole::kAllocate || trace.calls[edge.call].role == ApiRole::kFree;
}

// Lazy loading and compilation happen inside a launch, and only CUPTI's overhead records show them.
Nanos LoadingIn(const StepGraph& step, const Edge& edge) {
  if (edge.cause != Cause::kCall && edge.cause != Cause::kLaunch) return 0;
  const Call& call = step.trace().calls[edge.call];
  if (call.role == ApiRole::kModuleLoad) return edge.lag;
  return std::min(step.scope->index().LoadingTime(call.thread).LengthWithin(step.graph.TimeOf(edge)), edge.lag);
}

}  // namespace

Findings FindAllocationCalls(const RuleInput& c) {
  const Scope& scope = *c.model().slowest().front().scope;
  Stats calls;
  PathTally paths;
  for (const CallId id : scope.calls()) {
    const Call& call = c.trace().calls[id];
    if (call.role != ApiRole::kAllocate && call.role != ApiRole::kFree) continue;
    calls.Add(call.time.length());
    paths.Add(scope.PlaceOf(id).path, call.time.length());
  }
  if (calls.count == 0) return {};
  const PathId path = paths.Heaviest(c.paths());
  return {{.code = "allocation_calls",
           .path = path,
           .message = fmt::format("Memory is allocated or freed inside the update: {} in {}, mostly {}",
                                  FormatDuration(calls.total), Counted(calls.count, "call"), Where(c.paths(), path)),
           .advice = "Allocate once and reuse the buffers, or use a caching or stream-ordered allocator. Under one, "
                     "look for changing shapes and for empty_cache()",
           .query = {.kind = "api"},
           .evidence = {{"count", calls.count}, {"call_ns", calls.total}},
           .assumes = "these calls are gone, and with them the wait in each free",
           .fix = [](const StepGraph& step, Lags& lags) {
             ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
               if (Allocates(step.trace(), edge)) lag = edge.cause == Cause::kSync ? kRemovedEdge : 0;
             });
           }}};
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

}  // namespace tracegraph
