// Finds driver allocations and frees inside the step, which belong before the training loop.

#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

bool Allocates(const Trace& trace, const Edge& edge) {
  if (edge.cause != Cause::kCall && edge.cause != Cause::kSync) return false;
  return trace.calls[edge.call].role == schema::ApiRole::kAllocate ||
         trace.calls[edge.call].role == schema::ApiRole::kFree;
}

Findings FindAllocationCalls(const RuleInput& c) {
  const Scope& scope = c.slowest();
  Stats calls;
  PathTally paths;
  const absl::flat_hash_set<CallId> start_up = c.ClaimedCalls();
  for (const CallId id : scope.calls()) {
    const Call& call = c.slowest().trace().calls[id];
    if ((call.role != schema::ApiRole::kAllocate && call.role != schema::ApiRole::kFree) || start_up.contains(id))
      continue;
    calls.Add(call.time.length());
    paths.Add(scope.PlaceOf(id).path, call.time.length());
  }
  if (calls.count == 0) return {};
  const PathId path = paths.Heaviest(c.paths());
  return {{.code = "allocation_calls",
           .path = path,
           .message = fmt::format("Memory is allocated or freed inside the step: {} in {}, mostly {}",
                                  FormatDuration(calls.total), Counted(calls.count, "call"), Where(c.paths(), path)),
           .advice = "Allocate once and reuse the buffers, or use a caching or stream-ordered allocator. Under one, "
                     "look for changing shapes and for empty_cache()",
           .query = {.kind = "api"},
           .evidence = {{"count", calls.count}, {"call_ns", calls.total}},
           .assumes = "these calls are gone, and with them the wait in each free",
           .fix = c.OnUnclaimed([](const StepGraph& step, Lags& lags) {
             ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
               if (Allocates(step.trace(), edge)) lag = edge.cause == Cause::kSync ? kRemovedEdge : 0;
             });
           })}};
}

}  // namespace

Rule AllocationCallsRule() {
  return {.find = FindAllocationCalls,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches},
          .claims = true};
}

}  // namespace tracegraph
