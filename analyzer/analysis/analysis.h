// The chosen steps, and the costly analyses of them, each made once and on demand.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/analysis/allocations.h"
#include "analyzer/analysis/dataflow.h"
#include "analyzer/analysis/kernels/kernel_work.h"
#include "analyzer/analysis/run_series.h"
#include "analyzer/analysis/sources.h"
#include "analyzer/analysis/span_costs.h"
#include "analyzer/analysis/step_patterns.h"
#include "analyzer/analysis/time_model.h"
#include "analyzer/link/selection.h"
#include "analyzer/trace/rank_profile.h"

namespace tracegraph {

class Forecaster;

class Analysis {
 public:
  explicit Analysis(const Selection& selection) : selection_(&selection) {}

  const Selection& selection() const { return *selection_; }
  const Paths& paths() const { return selection_->paths; }

  // One for each of the selection's ranks, in its order.
  const std::vector<const RankProfile*>& profiles() const;

  // The rank that picked the steps for all ranks. Results show its step numbers and its provenance.
  const RankProfile& lead() const { return *profiles().front(); }

  // Whether any rank is from a simulation.
  bool simulated() const;

  // Whether any rank shows which span launched which work.
  bool attributed() const;

  // Kernel, call and memcpy totals, summed over all ranks.
  const NamedTotals& by_name() const;

  // The length of the chosen steps on the slowest rank.
  Nanos WallTime() const;

  // The run's steady steps, whichever are chosen, and what is irregular about them.
  const RunSeries& series() const;
  const StepPatterns& patterns() const;

  // Null if the steps cannot be replayed. `model_gaps` says why, or what the model had to infer.
  const TimeModel* model() const;
  const Gaps& model_gaps() const;

  // The job's ranks are in the selection's order.
  const Job& job() const;

  const Column<PathNode, PathCost>& costs() const;
  const Column<PathNode, Phase>& phases() const;
  const std::vector<MemoryUse>& memory() const;  // One for each scope.
  const MemoryUse& MemoryOf(const Scope& scope) const {
    return memory()[static_cast<size_t>(&scope - selection_->scopes.data())];
  }
  const std::vector<Parameter>& parameters() const;  // Of all ranks.
  const Dataflow& DataflowOf(const Scope& scope) const;
  const ScopeWork& WorkOf(const Scope& scope) const;
  const ScopeSources& SourcesOf(const Scope& scope) const;
  // The source of a path on the first rank that has one.
  std::optional<SourceLine> SourceOf(PathId path) const;
  // Only if there is a model.
  const Forecaster& forecaster() const;

  // The rank whose dataflow is drawn and listed: the first that has operations, or else the first with a full trace.
  // Null if all ranks are digests, and then the dataflow is empty.
  const Scope* dataflow_scope() const;
  const Dataflow& dataflow() const;

  // The number of the step that gradients, tensors and operations come from, if that is not the chosen one.
  std::optional<int64_t> probed_step() const;

  // What an allocation is for: the category that a probe gave it, or else one based on the phase that allocated it.
  std::string_view CategoryOf(const Trace& trace, const Allocation& allocation) const;

 private:
  void MakeJob() const;

  const Selection* selection_;
  mutable std::deque<RankProfile> profiles_of_scopes_;
  mutable std::vector<const RankProfile*> profiles_;
  mutable std::optional<NamedTotals> by_name_;
  mutable std::optional<RunSeries> series_;
  mutable std::optional<StepPatterns> patterns_;
  mutable std::optional<TimeModel> model_;
  mutable std::optional<Gaps> model_gaps_;
  mutable std::shared_ptr<const Job> job_;
  mutable Column<PathNode, PathCost> costs_;
  mutable Column<PathNode, Phase> phases_;
  mutable std::vector<MemoryUse> memory_;
  mutable std::optional<std::vector<Parameter>> parameters_;
  mutable std::map<const Scope*, Dataflow> dataflows_;
  mutable std::map<const Scope*, ScopeWork> works_;
  mutable std::map<const Scope*, ScopeSources> sources_;
  mutable std::shared_ptr<const Forecaster> forecaster_;
};

}  // namespace tracegraph
