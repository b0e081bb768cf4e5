#include "analyzer/evidence/inquiry.h"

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
  return model_gaps_.emplace(model_ ? model_->gaps() : why_not);
}

const TimeModel* Inquiry::model() const {
  model_gaps();
  return model_ ? &*model_ : nullptr;
}

const Column<PathNode, PathCost>& Inquiry::costs() const {
  if (costs_.empty()) costs_ = CostsByPath(*focus_);
  return costs_;
}

const std::vector<MemoryUse>& Inquiry::memory() const {
  while (memory_.size() < focus_->scopes.size()) memory_.push_back(FollowAllocations(focus_->scopes[memory_.size()]));
  return memory_;
}

}  // namespace tracegraph
