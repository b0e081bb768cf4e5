#include "analyzer/link/selection.h"

#include <utility>

#include "analyzer/base/format.h"

namespace tracegraph {
namespace {

absl::Status AddScope(std::shared_ptr<const StepIndex> index, const schema::StepChoice& choice, Selection& selection) {
  const std::optional<Digest>& digest = index->trace().digest;
  TG_ASSIGN_OR_RETURN(const std::span<const Step> chosen, digest
                                                              ? ChooseSteps(index->list(), digest->first, digest->count)
                                                              : ChooseSteps(index->list(), choice.step, choice.steps));
  selection.scopes.emplace_back(std::move(index), chosen, selection.paths);
  return absl::OkStatus();
}

absl::Status AddRank(const Trace& trace, schema::StepChoice& choice, Selection& selection) {
  TG_ASSIGN_OR_RETURN(StepList found, FindSteps(trace, choice));
  TG_RETURN_IF_ERROR(AddScope(std::make_shared<StepIndex>(trace, std::move(found)), choice, selection));
  const StepList& list = selection.scopes.back().list();
  // A conventional name is looked for again on each rank, since a prefix before its "/" may differ.
  if (list.basis != StepBasis::kConventionalName) {
    choice.mode = list.mode;
    choice.marker = list.marker;
  }
  choice.step = selection.scopes.back().steps().front().number;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Selection> SelectSteps(const Run& run, const schema::StepChoice& choice,
                                      std::optional<int64_t> only_rank) {
  Selection selection{.run = &run, .choice = choice, .only_rank = only_rank};
  selection.followed = choice;
  absl::Status first_error;
  int64_t lacking = 0;
  for (const Trace& trace : run.ranks) {
    if (only_rank && trace.rank != *only_rank) continue;
    const absl::Status status = AddRank(trace, selection.followed, selection);
    first_error.Update(status);
    if (!status.ok()) ++lacking;
  }
  if (selection.scopes.empty() && first_error.ok()) {
    return InputError("no_such_rank",
                      fmt::format("the input has no rank {}; its ranks go from {} to {}", only_rank.value_or(0),
                                  run.ranks.front().rank, run.ranks.back().rank));
  }
  if (selection.scopes.empty()) return first_error;
  selection.gaps.Count(gap::kRankLacksUpdate, lacking, "rank", "left out, without the chosen update");
  return selection;
}

absl::StatusOr<Selection> Reselect(const Selection& selection, int64_t first, int64_t count) {
  Selection other{.run = selection.run,
                  .choice = selection.choice,
                  .only_rank = selection.only_rank,
                  .followed = selection.followed};
  other.choice.step = other.followed.step = first;
  other.choice.steps = other.followed.steps = count;
  absl::Status first_error;
  for (const Scope& scope : selection.scopes) {
    if (!scope.trace().digest) first_error.Update(AddScope(scope.shared_index(), other.choice, other));
  }
  if (other.scopes.empty()) return first_error;
  other.gaps.Count(gap::kRankLacksUpdate, std::ssize(selection.scopes) - std::ssize(other.scopes), "rank",
                   "left out, without the chosen update");
  return other;
}

}  // namespace tracegraph
