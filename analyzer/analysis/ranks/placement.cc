#include "analyzer/analysis/ranks/placement.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "analyzer/analysis/step_times.h"
#include "analyzer/base/format.h"

namespace tracegraph {
namespace {

constexpr size_t kMostNamedRecords = 4;

using enum schema::CollectiveKind;

Stamp EndOf(const Member& member) { return {member.rank, member.part->on_host, member.part->time.end}; }

// Each clock is assumed to drift from a common reference by at most half of kDriftPpm.
Nanos HalfDrift(Nanos time) { return (DriftOver(time) + 1) / 2; }

}  // namespace

Placement::Placement(std::span<const RankFacts> ranks, std::span<const MatchedCollective> matches, Gaps& gaps)
    : facts_(ranks) {
  const size_t clocks = AddClocks();
  for (const MatchedCollective& matched : matches) Constrain(matched);
  ConstrainByRequests(gaps);
  // Pivot on the rank with the most matched collectives and then the shortest ones, since it is the most tightly bound
  // to the others.
  std::vector<std::pair<int64_t, double>> looseness(ranks.size());
  for (const MatchedCollective& matched : matches) {
    for (const auto& [rank, part] : matched.members)
      looseness[rank] = {looseness[rank].first - 1, looseness[rank].second + static_cast<double>(part->time.length())};
  }
  const auto pivot = static_cast<size_t>(std::ranges::min_element(looseness) - looseness.begin());
  const std::vector<size_t> cycle = bounds_.Solve(ranks_[pivot].device);
  std::vector<std::string> named;
  for (const size_t reason : cycle) {
    const auto [record, rank] = reasons_[reason];
    if (named.size() < kMostNamedRecords)
      named.push_back(fmt::format("{} on rank {}", records_[record], facts_[rank].rank));
  }
  if (!cycle.empty()) {
    conflict_ = absl::StrJoin(named, ", ");
    gaps.Add(gap::kRankClocksContradictory, "no offsets suit these, so waiting is unknown: " + conflict_);
  }
  records_ = {};
  reasons_ = {};
  EstimateOffsets(matches, clocks, pivot);
}

// A stamp's uncertainty. A clock's offset is defined at the middle of its rank's window, and drift grows from there.
Nanos Placement::ErrorOf(const Stamp& stamp) const {
  const Rank& rank = ranks_[stamp.rank];
  const Nanos centre =
      NodeOf(stamp) == rank.host ? facts_[rank.leader].centre() - rank.delta : facts_[stamp.rank].centre();
  return HalfDrift(stamp.time - centre) + facts_[stamp.rank].resolution;
}

size_t Placement::AddClocks() {
  std::map<std::string_view, size_t> leaders;
  size_t clocks = 0;
  for (size_t i = 0; i < facts_.size(); ++i) {
    const size_t leader = leaders.try_emplace(facts_[i].clock, i).first->second;
    const std::optional<Nanos> delta = leader != i ? KnownOffset(facts_[leader], facts_[i]) : std::nullopt;
    Rank rank = delta ? Rank{.host = ranks_[leader].host, .leader = leader, .delta = *delta}
                      : Rank{.host = clocks++, .leader = i};
    rank.device = facts_[i].device ? clocks++ : rank.host;
    ranks_.push_back(rank);
  }
  bounds_ = OffsetBounds(clocks);
  records_.emplace_back("the device's clock");
  for (size_t i = 0; i < facts_.size(); ++i) {
    for (const DeviceClockFacts& clock : facts_[i].device_clocks) {
      if (clock.device != facts_[i].device) continue;
      const Nanos error = ErrorOf({i, true, facts_[i].centre()});
      if (clock.high) bounds_.Limit(ranks_[i].host, ranks_[i].device, *clock.high + error, reasons_.size());
      if (clock.low) bounds_.Limit(ranks_[i].device, ranks_[i].host, error - *clock.low, reasons_.size());
      reasons_.emplace_back(0, i);
    }
  }
  return clocks;
}

void Placement::Precedes(const Stamp& earlier, const Stamp& later, const std::string& what) {
  const Nanos room = later.time + ranks_[later.rank].delta - earlier.time - ranks_[earlier.rank].delta;
  bounds_.Limit(NodeOf(later), NodeOf(earlier), room + ErrorOf(earlier) + ErrorOf(later), reasons_.size());
  reasons_.emplace_back(records_.size(), later.rank);
  records_.push_back(what);
}

void Placement::Constrain(const MatchedCollective& matched) {
  const RankCollective& first = *matched.members.front().part;
  const bool mutual = first.kind <= kAllGather || first.kind == kBarrier;
  const bool from_root = first.kind == kBroadcast || first.kind == kScatter;
  const bool to_root = first.kind == kReduce || first.kind == kGather;
  // A root is numbered within its communicator, so it identifies a rank only if the communicator holds all ranks, 0 to
  // N.
  const size_t count = matched.members.size();
  const bool everyone = count == facts_.size() && facts_.back().rank == std::ssize(facts_) - 1 &&
                        first.group_size.value_or(std::ssize(facts_)) == std::ssize(facts_);
  if (!mutual && !((from_root || to_root) && everyone && first.root)) return;

  const size_t instant = bounds_.AddInstant();
  records_.push_back(fmt::format(
      "{} {}", schema::NameOf(first.kind),
      first.sequence ? fmt::format("number {}", *first.sequence) : "at " + FormatDuration(first.time.start)));
  for (const Member& member : matched.members) {
    if (!member.part->proves) continue;
    const bool root = facts_[member.rank].rank == first.root;
    const Stamp start = StartOf(member);
    const Stamp end = EndOf(member);
    const Nanos delta = ranks_[member.rank].delta;
    if (mutual || root == from_root)
      bounds_.Limit(instant, NodeOf(start), ErrorOf(start) - start.time - delta, reasons_.size());
    if (mutual || root == to_root)
      bounds_.Limit(NodeOf(end), instant, ErrorOf(end) + end.time + delta, reasons_.size());
    reasons_.emplace_back(records_.size() - 1, member.rank);
  }
}

void Placement::ConstrainByRequests(Gaps& gaps) {
  std::map<std::string_view, std::array<std::vector<std::pair<size_t, Interval>>, 2>> requests;
  for (size_t rank = 0; rank < facts_.size(); ++rank) {
    for (const RequestSpan& each : facts_[rank].enclosures)
      requests[each.key][each.caller ? 0 : 1].emplace_back(rank, each.time);
  }
  for (const auto& [key, sides] : requests) {
    const auto& [callers, servers] = sides;
    if (callers.size() > 1 && !gaps.Has(gap::kCollectivesUnpaired))
      gaps.Add(gap::kCollectivesUnpaired, fmt::format("the request {} was sent twice, so it is not used", Quote(key)));
    if (callers.size() != 1) continue;
    const auto& [caller, outer] = callers.front();
    for (const auto& [server, inner] : servers) {
      Precedes({caller, true, outer.start}, {server, true, inner.start}, "the request " + Quote(key));
      Precedes({server, true, inner.end}, {caller, true, outer.end}, "the request " + Quote(key));
    }
  }
}

// Estimates offsets host by host, starting from that of `pivot`: the median difference between a host's collective end
// times and those of the hosts already placed. They are listed by each host's first rank.
std::map<size_t, Nanos> Placement::AlignEnds(std::span<const MatchedCollective> matches, size_t pivot) const {
  std::map<size_t, Nanos> placed = {{ranks_[pivot].leader, 0}};
  for (size_t before = 0; before != placed.size();) {
    before = placed.size();
    std::map<size_t, std::vector<Nanos>> votes;
    for (const MatchedCollective& matched : matches) {
      const auto end_of = [this](const Member& each) { return each.part->time.end + ranks_[each.rank].delta; };
      const auto known = std::ranges::find_if(matched.members, [&](const Member& each) {
        return each.part->ended && placed.contains(ranks_[each.rank].leader);
      });
      if (known == matched.members.end() || !EndsTogether(known->part->kind)) continue;
      for (const Member& each : matched.members) {
        if (each.part->ended && !placed.contains(ranks_[each.rank].leader))
          votes[ranks_[each.rank].leader].push_back(end_of(*known) + placed[ranks_[known->rank].leader] - end_of(each));
      }
    }
    for (auto& [leader, offsets] : votes)
      placed[leader] = std::clamp(LowerMedian(std::move(offsets)), -4 * kLargestTime, 4 * kLargestTime);
  }

  return placed;
}

// The estimates start from `pivot`, so that they do not depend on how the ranks are numbered.
void Placement::EstimateOffsets(std::span<const MatchedCollective> matches, size_t clocks, size_t pivot) {
  std::map<size_t, Nanos> placed = AlignEnds(matches, pivot);
  if (!placed.contains(0)) {
    pivot = 0;
    placed = AlignEnds(matches, pivot);
  }
  std::vector<Nanos> offsets(clocks);
  const size_t reference = ranks_[pivot].device;
  for (Rank& rank : ranks_) {
    const auto found = placed.find(rank.leader);
    if (found != placed.end()) rank.basis = rank.leader == 0 ? Estimate::kSameHost : Estimate::kAlignedEnds;
    const Nanos guess = found != placed.end()
                            ? found->second
                            : RecordedOffset(facts_[ranks_[pivot].leader], facts_[rank.leader]).value_or(0);
    for (const size_t node : {rank.host, rank.device}) {
      offsets[node] = std::min(guess, bounds_.Most(reference, node).value_or(guess));
      offsets[node] = std::max(offsets[node], -bounds_.Most(node, reference).value_or(-offsets[node]));
    }
  }
  bounds_.MakeFeasible(offsets);
  for (Rank& rank : ranks_) rank.offset = offsets[rank.device] - offsets[ranks_.front().device] + rank.delta;
  ranks_.front().basis = Estimate::kReference;
}

std::optional<Nanos> Placement::MostLater(const Stamp& a, const Stamp& b) const {
  const Nanos apart = b.time + ranks_[b.rank].delta - a.time - ranks_[a.rank].delta;
  if (NodeOf(a) == NodeOf(b)) return apart;
  const std::optional<Nanos> most = bounds_.Most(NodeOf(a), NodeOf(b));
  return most ? std::optional(apart + *most + ErrorOf(a) + ErrorOf(b)) : std::nullopt;
}

std::optional<Nanos> Placement::MostOffset(size_t a, size_t b) const {
  const auto worst = [this](size_t rank) {
    const Stamp start{rank, false, facts_[rank].window.start};
    const Stamp end{rank, false, facts_[rank].window.end};
    return ErrorOf(start) > ErrorOf(end) ? start : end;
  };
  const std::optional<Nanos> most = MostLater(worst(a), worst(b));
  return most ? std::optional(*most - worst(b).time + worst(a).time) : std::nullopt;
}

std::optional<Nanos> Placement::Uncertainty() const {
  std::optional<Nanos> widest;
  for (size_t a = 0; a < ranks_.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      const std::optional<Nanos> up = MostOffset(a, b);
      const std::optional<Nanos> down = MostOffset(b, a);
      if (!up || !down || !conflict_.empty()) return std::nullopt;
      widest = std::max(widest.value_or(0), *up + *down);
    }
  }
  return widest;
}

}  // namespace tracegraph
