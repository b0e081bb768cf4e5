// The tree of a model's modules, with each module's parameters and costs, including its children's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/analysis/analysis.h"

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
std::vector<ModuleCost> ModuleCosts(const Analysis& analysis);

// All the modules of one class. One that lies inside another of its class adds only to `modules` and `calls`.
struct ModuleTypeCost : ModuleCost {
  int64_t modules = 0;
};
std::vector<ModuleTypeCost> ByType(const std::vector<ModuleCost>& modules);

// A parameter's key, prefixed with its model's name if the run has several models.
std::string QualifiedKey(const Trace& trace, const std::string& root, const std::string& key);

// The gradients of the chosen steps, or of the probed step. Where a key has several, gives the first faulty one, or
// else the last.
std::vector<const Gradient*> GradientsOf(const Scope& scope);

}  // namespace tracegraph
