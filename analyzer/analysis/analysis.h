// The chosen steps, and the costly analyses of them, each made once and on demand.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/analysis/allocations.h"
#include "analyzer/analysis/dataflow.h"
#include "analyzer/analysis/span_costs.h"
#include "analyzer/analysis/time_model.h"
#include "analyzer/link/selection.h"

namespace tracegraph {

class Analysis {
 public:
  explicit Analysis(const Selection& selection) : selection_(&selection) {}

  const Selection& selection() const { return *selection_; }
  const Paths& paths() const { return selection_->paths; }

  // Null where the steps cannot be replayed. Its gaps say why, or what it had to infer.
  const TimeModel* model() const;
  const Gaps& model_gaps() const;

  // Its ranks are in the order of the scopes.
  const Job& job() const;

  const Column<PathNode, PathCost>& costs() const;
  const Column<PathNode, Phase>& phases() const;
  const std::vector<MemoryUse>& memory() const;  // One for each scope.
  const Dataflow& dataflow() const;              // Of the first scope.

  // The number of the step that gradients, tensors and operations come from, if that is not the chosen one.
  std::optional<int64_t> probed_step() const;

  // What an allocation is for: as a probe says, or else by the phase that made it.
  std::string_view CategoryOf(const Trace& trace, const Allocation& allocation) const;

 private:
  void MakeJob() const;

  const Selection* selection_;
  mutable std::optional<TimeModel> model_;
  mutable std::optional<Gaps> model_gaps_;
  mutable std::shared_ptr<const Job> job_;
  mutable Column<PathNode, PathCost> costs_;
  mutable Column<PathNode, Phase> phases_;
  mutable std::vector<MemoryUse> memory_;
  mutable std::optional<Dataflow> dataflow_;
};

}  // namespace tracegraph
