#include "analyzer/link/selection.h"

#include <utility>

#include "analyzer/base/format.h"

namespace tracegraph {
namespace {

absl::Status AddRank(const Trace& trace, schema::StepChoice& choice, Selection& selection) {
  TG_ASSIGN_OR_RETURN(StepList found, FindSteps(trace, choice));
  TG_ASSIGN_OR_RETURN(const std::span<const Step> chosen,
                      trace.digest ? ChooseSteps(found, trace.digest->first, trace.digest->count)
                                   : ChooseSteps(found, choice.step, choice.steps));
  const StepList& list = selection.lists.emplace_back(std::move(found));  // `chosen` moves along with its vector.
  selection.scopes.emplace_back(trace, list, chosen, selection.paths);
  // A conventional name is looked for again on each rank, since a prefix before its "/" may differ.
  if (list.basis != StepBasis::kConventionalName) {
    choice.mode = list.mode;
    choice.marker = list.marker;
  }
  choice.step = chosen.front().number;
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
  schema::StepChoice choice = selection.choice;
  choice.step = first;
  choice.steps = count;
  if (selection.lists.front().mode == schema::Mode::kWhole) choice.mode = schema::Mode::kWhole;
  return SelectSteps(*selection.run, choice, selection.only_rank);
}

}  // namespace tracegraph
