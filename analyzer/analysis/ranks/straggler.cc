#include "analyzer/analysis/ranks/straggler.h"

#include <algorithm>
#include <map>

namespace tracegraph {
namespace {

constexpr Nanos kNotableExcessOneIn = 50;  // An excess below 1/N of the lateness is normal variation between ranks.

using Excesses = std::map<std::tuple<bool, std::string, std::string>, Excess>;

// Each list holds only the largest activities, so one that is absent from a full peer list may have taken as long as
// that list's last entry.
void Compare(const std::vector<Activity>& own, const std::vector<Activity>& peers, bool in_tail, Excesses& excesses) {
  for (const Activity& activity : own) {
    const auto same = std::ranges::find_if(
        peers, [&](const Activity& each) { return each.path == activity.path && each.name == activity.name; });
    const Nanos unlisted = peers.size() < own.size() || peers.empty() ? 0 : peers.back().time;
    Excess& excess =
        excesses
            .try_emplace({in_tail, activity.path, activity.name}, Excess{activity.path, activity.name, 0, 0, in_tail})
            .first->second;
    excess.own = SaturatingSum(excess.own, activity.time);
    excess.peers = SaturatingSum(excess.peers, same != peers.end() ? same->time : std::min(unlisted, activity.time));
  }
}

}  // namespace

std::optional<Straggler> FindStraggler(const Job& job) {
  const std::vector<RankWaits>& waits = job.waits();
  const auto worst = std::ranges::max_element(waits, {}, &RankWaits::caused);
  if (worst->caused_at_least == 0) return std::nullopt;
  Straggler found{.rank = static_cast<size_t>(worst - waits.begin())};
  for (const RankWaits& each : waits)
    found.others_at_most = std::max(found.others_at_most, &each == &*worst ? 0 : each.caused_at_most);
  found.proved_worst = worst->caused_at_least > found.others_at_most;

  const RankFacts& facts = job.ranks()[found.rank];
  const auto start_of = [&job](size_t rank) { return job.ranks()[rank].host_start + job.placement().offset(rank); };
  Excesses excesses;
  bool first = true;
  Nanos previous = facts.host_start;
  for (const RankCollective& part : facts.parts) {
    const PartWait* wait = job.WaitOf(part);
    if (wait == nullptr || !part.path) continue;
    const Member& early =
        *std::ranges::min_element(wait->matched->members, {}, [&job](const Member& each) { return job.Arrival(each); });
    const Nanos late = job.Arrival({found.rank, &part}) - job.Arrival(early);
    const bool counts = wait->last == found.rank && wait->certain;
    const Interval stretch{std::exchange(previous, part.time.start), part.time.start};
    if (counts) {
      found.stretches.push_back(stretch);
      found.lateness = SaturatingSum(found.lateness, late);
      Compare(part.lead_up, early.part->lead_up, /*in_tail=*/false, excesses);
    }
    if (!std::exchange(first, false) || !counts) continue;
    // The cause of a late start is in the previous step, which is assumed to have ended like this one.
    found.unexplained = found.late_start = std::clamp<Nanos>(start_of(found.rank) - start_of(early.rank), 0, late);
    Excesses tail;
    Compare(facts.tail, job.ranks()[early.rank].tail, /*in_tail=*/true, tail);
    Nanos longer = 0;
    for (const auto& [key, excess] : tail) longer += excess.own - excess.peers;
    if (found.late_start == 0 || longer < found.late_start / 2) continue;
    found.unexplained = std::max<Nanos>(found.late_start - longer, 0);
    excesses.merge(tail);
  }
  if (found.unexplained < found.late_start) found.stretches.push_back({previous, facts.window.end});
  for (auto& [key, excess] : excesses) {
    if (excess.own - excess.peers > found.lateness / kNotableExcessOneIn) found.excesses.push_back(std::move(excess));
  }
  std::ranges::stable_sort(found.excesses, {}, [](const Excess& each) { return each.peers - each.own; });
  return found;
}

}  // namespace tracegraph
