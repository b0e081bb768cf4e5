#include "analyzer/analysis/ranks/joint_replay.h"

#include <algorithm>
#include <map>

#include "analyzer/analysis/ranks/facts.h"

namespace tracegraph {
namespace {

// How many collectives to look back for the one that a root waited for. A root can run ahead of its receivers as far as
// its buffers allow, and then waits for one of their earlier collectives.
constexpr size_t kFurthestAhead = 16;

class Linker {
 public:
  Linker(const Job& job, std::vector<std::vector<StepGraph>>& ranks, size_t step) : job_(job) {
    for (std::vector<StepGraph>& steps : ranks) indexes_.emplace_back(*graphs_.emplace_back(&steps[step]));
  }

  void Link(const MatchedCollective& matched) {
    std::shared_ptr<std::vector<RankArrival>> everyone;
    const Nanos latest =
        job_.Arrival(std::ranges::max(matched.members, {}, [this](const Member& each) { return job_.Arrival(each); }));
    for (const Member& member : matched.members) {
      StepGraph& step = *graphs_[member.rank];
      const Edge* edge = WaitingEdge(member, latest - step.offset);
      if (edge == nullptr) continue;
      const Interval time = step.graph.TimeOf(*edge);
      const Nanos end = time.end + step.offset;
      if (latest <= end && !everyone) everyone = ArrivalsBy(matched, latest);
      RankLink link{static_cast<size_t>(edge - step.graph.edges.data()), time.length(),
                    latest <= end ? everyone : ArrivalsBy(matched, end)};
      for (const RankArrival& peer : *link.peers) link.transfer = std::min(link.transfer, end - peer.measured);
      step.links.push_back(std::move(link));
    }
  }

 private:
  // The edge in which a member waits for the collective. For a CPU collective, it is the CPU code that lasts through
  // most of the collective and continues soon after it.
  const Edge* WaitingEdge(const Member& member, Nanos latest) const {
    const RankCollective& part = *member.part;
    const ArrivalIndex& index = indexes_[member.rank];
    const Edge* own = part.path ? index.EdgeOf(part) : nullptr;
    if (own == nullptr || !part.on_host) return own;
    return part.ended ? index.HostEdgeOver(part.time, std::min(latest, part.time.end)) : nullptr;
  }

  std::shared_ptr<std::vector<RankArrival>> ArrivalsBy(const MatchedCollective& matched, Nanos time) const {
    auto arrivals = std::make_shared<std::vector<RankArrival>>();
    for (Member member : matched.members) {
      const RankCollective* first = job_.ranks()[member.rank].parts.data();
      for (size_t back = 0; job_.Arrival(member) > time && member.part != first && back < kFurthestAhead; ++back)
        --member.part;
      if (job_.Arrival(member) > time) continue;
      const Edge* edge = member.part->path ? indexes_[member.rank].EdgeOf(*member.part) : nullptr;
      const Nanos into =
          edge != nullptr ? member.part->time.start - graphs_[member.rank]->graph.TimeOf(*edge).start : 0;
      arrivals->push_back({member.rank, edge, into, job_.Arrival(member)});
    }
    return arrivals;
  }

  const Job& job_;
  std::vector<StepGraph*> graphs_;
  std::vector<ArrivalIndex> indexes_;
};

}  // namespace

void LinkRanks(const Job& job, std::vector<std::vector<StepGraph>>& ranks) {
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    for (StepGraph& step : ranks[rank]) step.offset = job.placement().offset(rank);
  }
  // A collective may lie in different steps on different ranks.
  std::map<size_t, std::vector<const MatchedCollective*>> by_step;
  for (const MatchedCollective& matched : job.matches()) {
    for (const Member& member : matched.members) {
      if (!member.part->path) continue;
      std::vector<const MatchedCollective*>& own = by_step[StepOf(*member.part, ranks[member.rank])];
      if (own.empty() || own.back() != &matched) own.push_back(&matched);
    }
  }
  for (const auto& [step, matches] : by_step) {
    Linker linker(job, ranks, step);
    for (const MatchedCollective* matched : matches) linker.Link(*matched);
    // One CPU edge may wait for several collectives. Keep the link with the shortest transfer time.
    for (std::vector<StepGraph>& steps : ranks) {
      std::vector<RankLink>& links = steps[step].links;
      std::ranges::stable_sort(links, {}, [](const RankLink& link) { return std::pair(link.edge, link.transfer); });
      links.erase(std::ranges::unique(links, {}, &RankLink::edge).begin(), links.end());
    }
  }
}

JointReplay::JointReplay(std::vector<const StepGraph*> steps, std::vector<Lags>& lags)
    : steps_(std::move(steps)), ranks_(steps_.size()) {
  if (std::ranges::all_of(steps_, [](const StepGraph* step) { return step->links.empty(); })) return;
  for (size_t rank = 0; rank < ranks_.size(); ++rank)
    ranks_[rank].offset = steps_[rank]->offset - lags[rank].head_start;
  const auto done = [this](size_t rank) { return ranks_[rank].times.size() == steps_[rank]->graph.nodes.size(); };
  for (;;) {
    bool moved = false;
    std::optional<size_t> stuck;
    for (size_t rank = 0; rank < ranks_.size(); ++rank) {
      while (!done(rank) && AddNode(rank, lags[rank], /*force=*/false)) moved = true;
      if (!done(rank) && !stuck) stuck = rank;
    }
    if (!stuck) return;
    // Ranks that launch on two communicators in opposite orders wait for each other, so force one past the deadlock.
    if (!moved) AddNode(*stuck, lags[*stuck], /*force=*/true);
  }
}

std::optional<Nanos> JointReplay::TimeOf(const RankArrival& arrival, bool force) const {
  const Progress& peer = ranks_[arrival.rank];
  if (arrival.edge == nullptr) return arrival.measured;
  if (arrival.edge->from.index() < peer.times.size())
    return peer.times[arrival.edge->from] + arrival.into + peer.offset;
  return force ? std::optional(arrival.measured) : std::nullopt;
}

bool JointReplay::AddNode(size_t rank, Lags& lags, bool force) {
  const StepGraph& step = *steps_[rank];
  Progress& own = ranks_[rank];
  const NodeId id(own.times.size());
  const Node& node = step.graph.nodes[id];
  for (; own.next_link < step.links.size() && step.links[own.next_link].edge < node.first_edge + node.edges;
       ++own.next_link) {
    const RankLink& link = step.links[own.next_link];
    const Edge& edge = step.graph.edges[link.edge];
    Nanos& lag = lags[link.edge];
    // A collective that an edit reduced to zero time counts as fully overlapped, so it does not wait for other ranks.
    if (!edge.binding || lag == kRemovedEdge || (lag == 0 && edge.cause == Cause::kWork)) continue;
    Nanos transfer = link.transfer;
    if (lag != edge.lag && edge.lag > 0) Scale(transfer, static_cast<double>(lag) / static_cast<double>(edge.lag));
    Nanos wait = 0;
    const RankArrival* last = nullptr;
    for (const RankArrival& peer : *link.peers) {
      const std::optional<Nanos> arrives = TimeOf(peer, force);
      if (!arrives) return false;
      const Nanos late = *arrives - own.offset - own.times[edge.from];
      if (late > wait) last = &peer;
      wait = std::max(wait, late);
    }
    if (last != nullptr && last->rank != rank) own.waits[&edge] = {last, transfer};
    lag = std::min(wait, kLargestTime) + transfer;
  }
  const auto [time, edge] = ReadyTime(step.graph, lags, own.times, id, step.graph.window.end);
  own.times.Add(time);
  own.waited_for.Add(edge);
  return true;
}

void JointReplay::AddPath(size_t rank, const Replay& local, std::vector<JointPiece>& path) const {
  Nanos left = local.wall_ns;
  const auto add = [&](const Edge* edge, Nanos length) {
    length = std::min(length, left);
    if (length > 0) path.push_back({steps_[rank], edge, length});
    left -= length;
  };
  const auto wait_in = [&](const Edge* edge) {
    const auto found = ranks_[rank].waits.find(edge);
    return found != ranks_[rank].waits.end() ? &found->second : nullptr;
  };
  const Edge* edge = nullptr;
  for (const PathPiece& piece : local.critical_path) {
    edge = piece.edge;
    if (wait_in(edge) != nullptr) break;
    add(piece.edge, piece.length);
  }
  // The walk goes back in time, but a forced node can create a cycle of zero length, which `idle_hops` breaks.
  for (size_t idle_hops = 0; left > 0 && edge != nullptr && idle_hops <= ranks_.size();) {
    NodeId from = edge->from;
    if (const Waited* waited = wait_in(edge)) {
      const Nanos before = left;
      add(edge, waited->transfer);
      if (waited->peer->edge == nullptr) break;
      rank = waited->peer->rank;
      add(waited->peer->edge, waited->peer->into);
      from = waited->peer->edge->from;
      idle_hops = left == before ? idle_hops + 1 : 0;
    } else {
      const Nanos length = ranks_[rank].times[edge->to] - ranks_[rank].times[from];
      add(edge, length);
      if (length > 0) idle_hops = 0;
    }
    edge = ranks_[rank].waited_for[from];
  }
  static constexpr Edge kRest{.cause = Cause::kOtherRank};
  add(&kRest, left);
}

}  // namespace tracegraph
