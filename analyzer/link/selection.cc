#include "analyzer/link/selection.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "analyzer/base/error.h"
#include "analyzer/base/format.h"
#include "schema/options.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

// Reserves `scopes`, which must not reallocate once `ranks` points into it.
Selection EmptySelection(const Run& run, const schema::StepChoice& choice, std::optional<int64_t> only_rank) {
  Selection selection;
  selection.run = &run;
  selection.scopes.reserve(run.traces.size());
  selection.choice = selection.followed = choice;
  selection.only_rank = only_rank;
  return selection;
}

absl::Status AddScope(std::shared_ptr<const StepIndex> index, Naming naming, Selection& selection) {
  TG_ASSIGN_OR_RETURN(const std::span<const Step> chosen,
                      ChooseSteps(index->list(), selection.followed.step, selection.followed.steps));
  selection.ranks.push_back(
      {.scope = &selection.scopes.emplace_back(std::move(index), chosen, naming, selection.paths)});
  return absl::OkStatus();
}

// Steps that were found by convention or by what repeats are looked for again on each rank, since the names may differ.
void Follow(const StepList& list, int64_t first, schema::StepChoice& choice) {
  if (list.basis != StepBasis::kConventionalName && list.basis != StepBasis::kFrameworkMark &&
      !list.found_by_period()) {
    choice.mode = list.mode;
    choice.marker = list.marker;
  }
  choice.step = first;
}

absl::Status AddRank(const Trace& trace, Selection& selection) {
  TG_ASSIGN_OR_RETURN(StepList found, FindSteps(trace, selection.followed));
  // A dump from `--on-slow` ends with the step that it was written for.
  if (trace.IsUntraced() && !selection.followed.step && selection.followed.steps == 1 && !found.steps.empty()) {
    selection.followed.step = found.steps.back().number;
    selection.chose_the_last = true;
  }
  TG_RETURN_IF_ERROR(AddScope(std::make_shared<StepIndex>(trace, std::move(found)), Naming::kAcrossSteps, selection));
  Follow(selection.scopes.back().list(), selection.scopes.back().steps().front().number, selection.followed);
  return absl::OkStatus();
}

// A digest holds only the steps that it was made from, so choosing any others is an error.
absl::Status AddRank(const Digest& digest, Selection& selection) {
  const schema::StepChoice& choice = selection.followed;
  const StepList& list = digest.list;
  const bool same = choice.mode == schema::Mode::kAuto || (choice.mode == list.mode && choice.marker == list.marker);
  if (!same || choice.step.value_or(digest.first) != digest.first ||
      (choice.steps > 1 && choice.steps != digest.count)) {
    return InputError("no_such_update",
                      fmt::format("{}: this digest was made of step {}, with {}", digest.provenance.file, digest.first,
                                  schema::Printable(schema::SelectionFlags(list.mode, list.marker))));
  }
  TG_RETURN_IF_ERROR(ChooseSteps(list, digest.first, digest.count).status());
  selection.ranks.push_back({.digest = &digest});
  Follow(list, digest.first, selection.followed);
  return absl::OkStatus();
}

// A data loader's worker process, which a profiler records too, gives no rank and has no GPU work.
bool MayBeAWorker(const Trace& trace) { return !trace.provenance.rank && trace.ops.empty(); }
bool MayBeAWorker(const Digest& /*digest*/) { return false; }

void CountLeftOut(size_t tried, Selection& selection) {
  selection.gaps.Count(gap::kRankLacksUpdate, static_cast<int64_t>(tried - selection.ranks.size()), "rank",
                       "left out, without the chosen step");
}

}  // namespace

absl::StatusOr<Selection> SelectSteps(const Run& run, const schema::StepChoice& choice,
                                      std::optional<int64_t> only_rank) {
  Selection selection = EmptySelection(run, choice, only_rank);
  absl::Status first_error;
  size_t tried = 0;
  const auto add = [&](const auto& rank) {
    if (rank.rank != only_rank.value_or(rank.rank)) return;
    const absl::Status added = AddRank(rank, selection);
    tried += added.ok() || !MayBeAWorker(rank) ? 1 : 0;
    first_error.Update(added);
  };
  auto digest = run.digests.begin();
  for (const Trace& trace : run.traces) {
    for (; digest != run.digests.end() && digest->rank < trace.rank; ++digest) add(*digest);
    add(trace);
  }
  std::for_each(digest, run.digests.end(), add);
  if (tried == 0 && first_error.ok()) {
    const std::vector<int64_t> numbers = run.RankNumbers();
    return InputError("no_such_rank", fmt::format("the input has no rank {}; its ranks go from {} to {}",
                                                  only_rank.value_or(0), numbers.front(), numbers.back()));
  }
  if (selection.ranks.empty()) return first_error;
  CountLeftOut(tried, selection);
  return selection;
}

absl::StatusOr<Selection> Reselect(const Selection& selection, int64_t first, int64_t count, Naming naming) {
  Selection other = EmptySelection(*selection.run, selection.choice, selection.only_rank);
  other.followed = selection.followed;
  other.choice.step = other.followed.step = first;
  other.choice.steps = other.followed.steps = count;
  absl::Status first_error;
  for (const Scope& scope : selection.scopes) first_error.Update(AddScope(scope.shared_index(), naming, other));
  if (other.ranks.empty()) return first_error;
  CountLeftOut(selection.ranks.size(), other);
  return other;
}

}  // namespace tracegraph
