#include "analyzer/evidence/inquiry.h"

#include "analyzer/analysis/phases.h"
#include "analyzer/analysis/ranks/facts.h"
#include "analyzer/analysis/ranks/job.h"
#include "analyzer/analysis/update_times.h"
#include "analyzer/trace/wording.h"
#include "schema/text.h"

namespace tracegraph {

std::string Inquiry::QueryCommand(std::string_view kind, std::string_view select) const {
  std::string command = fmt::format("tracegraph query {} --kind {}", input_, kind);
  if (!select.empty()) command += (select.starts_with('-') ? " --select=" : " --select ") + schema::ShellQuote(select);
  return command;
}

const Gaps& Inquiry::model_gaps() const {
  if (model_gaps_) return *model_gaps_;
  Gaps why_not;
  model_ = TimeModel::Of(*focus_, why_not);
  if (model_ && focus_->scopes.size() > 1) {
    MakeJob();
    model_->Link(*job_);
  }
  return model_gaps_.emplace(model_ ? model_->gaps() : why_not);
}

void Inquiry::MakeJob() const {
  std::vector<RankFacts> ranks;
  ranks.reserve(focus_->scopes.size());
  for (size_t i = 0; i < focus_->scopes.size(); ++i)
    ranks.push_back(RankFactsOf(focus_->scopes[i], focus_->lists[i],
                                model_ ? model_->ranks()[i] : std::span<const UpdateGraph>(), paths()));
  job_ = std::make_shared<Job>(std::move(ranks), focus_->run->pins);
}

const Job& Inquiry::job() const {
  model_gaps();
  if (!job_) MakeJob();
  return *job_;
}

const TimeModel* Inquiry::model() const {
  model_gaps();
  return model_ ? &*model_ : nullptr;
}

const Column<PathNode, PathCost>& Inquiry::costs() const {
  if (costs_.empty()) costs_ = CostsByPath(*focus_);
  return costs_;
}

const Column<PathNode, Phase>& Inquiry::phases() const {
  if (phases_.empty()) phases_ = PhasesOf(*focus_);
  return phases_;
}

const Dataflow& Inquiry::dataflow() const {
  return dataflow_ ? *dataflow_ : dataflow_.emplace(FindDataflow(focus_->scopes.front(), phases()));
}

std::optional<int64_t> Inquiry::probed_update() const { return ProbedNumber(focus_->scopes.front().trace()); }

std::string_view Inquiry::CategoryOf(const Trace& trace, const Allocation& allocation) const {
  constexpr auto kByPhase = schema::Names("other", "activation", "gradient", "temporary", "input");
  if (allocation.event().category) return trace.names[allocation.event().category];
  return kByPhase[allocation.path ? static_cast<size_t>(phases()[allocation.path]) : 0];
}

const std::vector<MemoryUse>& Inquiry::memory() const {
  while (memory_.size() < focus_->scopes.size()) memory_.push_back(FollowAllocations(focus_->scopes[memory_.size()]));
  return memory_;
}

}  // namespace tracegraph
