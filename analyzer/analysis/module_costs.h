// The tree of a model's modules, with each module's parameters and costs, including its children's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/analysis/allocations.h"
#include "analyzer/analysis/span_costs.h"

namespace tracegraph {

struct ModuleCost {
  Module module;
  int64_t depth = 0;
  std::optional<int64_t> parameters;  // The number of elements. A tied parameter counts once.
  std::optional<int64_t> parameter_bytes;
  std::optional<int64_t> gradient_faults;
  std::optional<int64_t> calls;
  std::optional<Nanos> forward_ns;
  std::optional<Nanos> backward_ns;
  std::optional<Nanos> kernel_ns;
  std::optional<int64_t> allocated_bytes;
};

// The distinct parameters of all ranks, since pipeline stages have different ones. A shard with a different shape
// counts as another parameter.
std::vector<Parameter> ParametersOf(const Selection& selection);

// Parents first, from probes or else from Python's frames. Calls and times are summed over all ranks, and the allocated
// bytes are those of the rank that allocates most.
std::vector<ModuleCost> ModuleCosts(const Selection& selection, const Column<PathNode, PathCost>& costs,
                                    const Column<PathNode, Phase>& phases, std::span<const MemoryUse> memory);

// The gradients of the chosen steps, or of the probed step. Where a key has several, gives the first faulty one, or
// else the last.
std::vector<const Gradient*> GradientsOf(const Scope& scope);

}  // namespace tracegraph
