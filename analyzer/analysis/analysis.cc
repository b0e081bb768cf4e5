#include "analyzer/analysis/analysis.h"

#include <algorithm>

#include "analyzer/analysis/forecast/forecaster.h"
#include "analyzer/analysis/module_costs.h"
#include "analyzer/analysis/phases.h"
#include "analyzer/analysis/profile.h"
#include "analyzer/analysis/ranks/facts.h"
#include "analyzer/analysis/ranks/job.h"

namespace tracegraph {

const std::vector<const RankProfile*>& Analysis::profiles() const {
  if (!profiles_.empty()) return profiles_;
  for (const auto& [scope, digest] : selection_->ranks) {
    if (digest != nullptr) {
      profiles_.push_back(digest);
    } else {
      profiles_.push_back(&profiles_of_scopes_.emplace_back(ProfileOf(*scope, MemoryOf(*scope))));
    }
  }
  return profiles_;
}

bool Analysis::simulated() const {
  return std::ranges::any_of(profiles(), [](const RankProfile* rank) { return rank->provenance.simulated; });
}

bool Analysis::attributed() const { return std::ranges::any_of(profiles(), &RankProfile::attributed); }

const NamedTotals& Analysis::by_name() const {
  if (by_name_) return *by_name_;
  NamedTotals& totals = by_name_.emplace();
  for (const RankProfile* rank : profiles()) totals.Add(rank->by_name);
  return totals;
}

const RunSeries& Analysis::series() const { return series_ ? *series_ : series_.emplace(SeriesOf(profiles())); }

const StepPatterns& Analysis::patterns() const {
  return patterns_ ? *patterns_ : patterns_.emplace(FindPatterns(series()));
}

Nanos Analysis::WallTime() const {
  Nanos longest = 0;
  for (const RankProfile* rank : profiles()) longest = std::max(longest, rank->WallTime());
  return longest;
}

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
  ranks.reserve(selection_->ranks.size());
  for (const auto& [scope, digest] : selection_->ranks) {
    const std::span<const StepGraph> graphs = model_ ? model_->ranks()[ranks.size()] : std::span<const StepGraph>();
    ranks.push_back(digest != nullptr ? RankFactsOf(*digest) : RankFactsOf(*scope, graphs, paths()));
  }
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

const std::vector<Parameter>& Analysis::parameters() const {
  return parameters_ ? *parameters_ : parameters_.emplace(ParametersOf(*selection_));
}

const Dataflow& Analysis::DataflowOf(const Scope& scope) const {
  const auto [flow, added] = dataflows_.try_emplace(&scope);
  if (added) flow->second = FindDataflow(scope, phases());
  return flow->second;
}

const ScopeWork& Analysis::WorkOf(const Scope& scope) const {
  const auto [work, added] = works_.try_emplace(&scope);
  if (added) work->second = FindWork(*this, scope);
  return work->second;
}

const ScopeSources& Analysis::SourcesOf(const Scope& scope) const {
  return sources_.try_emplace(&scope, *this, scope).first->second;
}

std::optional<SourceLine> Analysis::SourceOf(PathId path) const {
  for (const Scope& scope : selection_->scopes) {
    const ScopeSources& sources = SourcesOf(scope);
    if (std::optional<SourceLine> source = sources.index().SourceOf(sources.Of(path))) return source;
  }
  return std::nullopt;
}

const Forecaster& Analysis::forecaster() const {
  if (!forecaster_) forecaster_ = std::make_shared<Forecaster>(*this);
  return *forecaster_;
}

const Scope* Analysis::dataflow_scope() const {
  for (const Scope& scope : selection_->scopes) {
    if (!DataflowOf(scope).operators.empty()) return &scope;
  }
  return selection_->scopes.empty() ? nullptr : selection_->scopes.data();
}

const Dataflow& Analysis::dataflow() const {
  const Scope* scope = dataflow_scope();
  return scope != nullptr ? DataflowOf(*scope) : dataflows_[nullptr];
}

std::optional<int64_t> Analysis::probed_step() const {
  std::optional<int64_t> latest;
  for (const RankProfile* rank : profiles()) latest = std::max(latest, rank->probed_step);
  return latest;
}

std::string_view Analysis::CategoryOf(const Trace& trace, const Allocation& allocation) const {
  if (allocation.event().category) return trace.names[allocation.event().category];
  switch (allocation.path ? phases()[allocation.path] : Phase::kUnknown) {
    case Phase::kForward:
      return "activation";
    case Phase::kBackward:
      return "gradient";
    case Phase::kOptimizer:
      return "temporary";
    case Phase::kDataLoader:
      return "input";
    case Phase::kUnknown:
      break;
  }
  return "other";
}

const std::vector<MemoryUse>& Analysis::memory() const {
  while (memory_.size() < selection_->scopes.size())
    memory_.push_back(FollowAllocations(selection_->scopes[memory_.size()]));
  return memory_;
}

}  // namespace tracegraph
