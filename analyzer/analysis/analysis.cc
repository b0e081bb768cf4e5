#include "analyzer/analysis/analysis.h"

#include "analyzer/analysis/phases.h"
#include "analyzer/analysis/ranks/facts.h"
#include "analyzer/analysis/ranks/job.h"
#include "analyzer/analysis/step_times.h"

namespace tracegraph {

const Gaps& Analysis::model_gaps() const {
  if (model_gaps_) return *model_gaps_;
  Gaps why_not;
  model_ = TimeModel::Of(*selection_, why_not);
  if (model_ && selection_->scopes.size() > 1) {
    MakeJob();
    model_->Link(*job_);
  }
  return model_gaps_.emplace(model_ ? model_->gaps() : why_not);
}

void Analysis::MakeJob() const {
  std::vector<RankFacts> ranks;
  ranks.reserve(selection_->scopes.size());
  for (size_t i = 0; i < selection_->scopes.size(); ++i)
    ranks.push_back(
        RankFactsOf(selection_->scopes[i], model_ ? model_->ranks()[i] : std::span<const StepGraph>(), paths()));
  job_ = std::make_shared<Job>(std::move(ranks), selection_->run->pins);
}

const Job& Analysis::job() const {
  model_gaps();
  if (!job_) MakeJob();
  return *job_;
}

const TimeModel* Analysis::model() const {
  model_gaps();
  return model_ ? &*model_ : nullptr;
}

const Column<PathNode, PathCost>& Analysis::costs() const {
  if (costs_.empty()) costs_ = CostsByPath(*selection_);
  return costs_;
}

const Column<PathNode, Phase>& Analysis::phases() const {
  if (phases_.empty()) phases_ = PhasesOf(*selection_);
  return phases_;
}

const Dataflow& Analysis::dataflow() const {
  return dataflow_ ? *dataflow_ : dataflow_.emplace(FindDataflow(selection_->scopes.front(), phases()));
}

std::optional<int64_t> Analysis::probed_step() const { return ProbedNumber(selection_->scopes.front().trace()); }

std::string_view Analysis::CategoryOf(const Trace& trace, const Allocation& allocation) const {
  constexpr auto kByPhase = schema::Names("other", "activation", "gradient", "temporary", "input");
  if (allocation.event().category) return trace.names[allocation.event().category];
  return kByPhase[allocation.path ? static_cast<size_t>(phases()[allocation.path]) : 0];
}

const std::vector<MemoryUse>& Analysis::memory() const {
  while (memory_.size() < selection_->scopes.size())
    memory_.push_back(FollowAllocations(selection_->scopes[memory_.size()]));
  return memory_;
}

}  // namespace tracegraph
