#include "analyzer/analysis/ranks/job.h"

#include <algorithm>

#include "analyzer/base/format.h"

namespace tracegraph {
namespace {

constexpr size_t kMostPairwise = 64;

// Caps a wait at the duration of the rank's own collective. A collective outside the chosen steps gives 0.
Nanos Within(const Member& member, Nanos wait) {
  return member.part->path ? std::clamp<Nanos>(wait, 0, member.part->time.length()) : 0;
}

}  // namespace

Job::Job(std::vector<RankFacts> ranks, std::span<const Pin> pins)
    : ranks_(std::move(ranks)),
      matches_(PairCollectives(ranks_, pins, gaps_)),
      placement_(ranks_, matches_, gaps_),
      uncertainty_(placement_.Uncertainty()),
      waits_(ranks_.size()) {
  if (!placement_.conflict().empty()) {
    matches_.clear();
  } else if (ranks_.size() > 1 && !uncertainty_) {
    gaps_.Add(gap::kRanksUnbounded,
              "nothing bounds the ranks' clocks both ways, so their places and waits are only estimates");
  }
  for (const MatchedCollective& matched : matches_) Charge(matched);
}

const PartWait* Job::WaitOf(const RankCollective& part) const {
  const auto found = part_waits_.find(&part);
  return found != part_waits_.end() ? &found->second : nullptr;
}

void Job::Charge(const MatchedCollective& matched) {
  const std::vector<Member>& members = matched.members;
  if (std::ranges::none_of(members, [](const Member& each) { return each.part->path.has_value(); })) return;
  const Member& last = *std::ranges::max_element(members, {}, [this](const Member& each) { return Arrival(each); });
  const auto most_later = [this](const Member& a, const Member& b) {
    return placement_.MostLater(StartOf(a), StartOf(b)).value_or(8 * kLargestTime);
  };
  const auto add = [](Nanos& total, Nanos time) { total = SaturatingSum(total, time); };
  const bool certain =
      std::ranges::all_of(members, [&](const Member& each) { return &each == &last || most_later(last, each) < 0; });

  RankWaits& culprit = waits_[last.rank];
  ++culprit.came_last;
  for (const Member& each : members) {
    const Nanos wait = Within(each, Arrival(last) - Arrival(each));
    part_waits_[each.part] = {&matched, last.rank, certain, wait};
    waits_[each.rank].paired += each.part->path ? 1 : 0;
    add(waits_[each.rank].waited, wait);
    add(culprit.caused, wait);
    if (certain) add(culprit.caused_at_least, Within(each, -most_later(last, each)));
  }
  // With many ranks, each rank's upper bound goes through the last rank to arrive instead of comparing all pairs. That
  // is looser, but takes linear time.
  if (members.size() > kMostPairwise) {
    Nanos longest = 0;
    Nanos until_last = 0;
    for (const Member& each : members) {
      add(longest, Within(each, kLargestTime));
      add(until_last, Within(each, most_later(each, last)));
    }
    for (const Member& suspect : members) {
      const Nanos later = most_later(last, suspect);
      const Nanos capped = std::min(later, (longest / std::ssize(members)) + 1);
      if (later >= 0)
        add(waits_[suspect.rank].caused_at_most, std::min(longest, until_last + (capped * std::ssize(members))));
    }
    return;
  }
  for (const Member& suspect : members) {
    if (most_later(last, suspect) < 0 ||
        std::ranges::any_of(members, [&](const Member& each) { return most_later(each, suspect) < 0; }))
      continue;
    for (const Member& each : members)
      add(waits_[suspect.rank].caused_at_most, Within(each, most_later(each, suspect)));
  }
}

}  // namespace tracegraph
