#include "analyzer/link/focus.h"

#include <utility>

#include "analyzer/trace/wording.h"

namespace tracegraph {
namespace {

absl::Status AddRank(const Trace& trace, schema::Selection& selection, Focus& focus) {
  TG_ASSIGN_OR_RETURN(UpdateList found, FindUpdates(trace, selection));
  TG_ASSIGN_OR_RETURN(const std::span<const Update> chosen,
                      trace.digest ? ChooseUpdates(found, trace.digest->first, trace.digest->count)
                                   : ChooseUpdates(found, selection.update, selection.updates));
  const UpdateList& list = focus.lists.emplace_back(std::move(found));  // `chosen` moves along with its vector.
  focus.scopes.emplace_back(trace, list, chosen, focus.paths);
  // A conventional name is looked for again on each rank, since a prefix before its "/" may differ.
  if (list.basis != UpdateBasis::kConventionalName) {
    selection.mode = list.mode;
    selection.marker = list.marker;
  }
  selection.update = chosen.front().number;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Focus> FocusOn(const Run& run, const schema::Selection& selection, std::optional<int64_t> only_rank) {
  Focus focus{.run = &run, .selection = selection, .only_rank = only_rank};
  focus.followed = selection;
  absl::Status first_error;
  int64_t lacking = 0;
  for (const Trace& trace : run.ranks) {
    if (only_rank && trace.rank != *only_rank) continue;
    const absl::Status status = AddRank(trace, focus.followed, focus);
    first_error.Update(status);
    if (!status.ok()) ++lacking;
  }
  if (focus.scopes.empty() && first_error.ok()) {
    return InputError("no_such_rank",
                      fmt::format("the input has no rank {}; its ranks go from {} to {}", only_rank.value_or(0),
                                  run.ranks.front().rank, run.ranks.back().rank));
  }
  if (focus.scopes.empty()) return first_error;
  focus.gaps.Count(gap::kRankLacksUpdate, lacking, "rank", "left out, without the chosen update");
  return focus;
}

absl::StatusOr<Focus> Refocus(const Focus& focus, int64_t first, int64_t count) {
  schema::Selection selection = focus.selection;
  selection.update = first;
  selection.updates = count;
  if (focus.lists.front().mode == schema::Mode::kWhole) selection.mode = schema::Mode::kWhole;
  return FocusOn(*focus.run, selection, focus.only_rank);
}

}  // namespace tracegraph
