// The CPU time and the kernels of each call stack in the chosen steps.
#pragma once

#include <functional>
#include <map>

#include "analyzer/analysis/sources.h"
#include "analyzer/link/scope.h"

namespace tracegraph {

struct StackCost {
  std::map<schema::ThreadState, Nanos> host;
  Nanos kernel_ns = 0;
  int64_t kernels = 0;
};

// Only what happens under the span paths that are `picked` counts. A stack's cost leaves out those of its callees.
std::map<SourceId, StackCost> CostsByStack(const Scope& scope, const ScopeSources& sources,
                                           const std::function<bool(PathId)>& picked);

}  // namespace tracegraph
