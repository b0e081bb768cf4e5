#include "analyzer/analysis/critical_path.h"

#include <algorithm>

#include "analyzer/analysis/work_groups.h"

namespace tracegraph {

PathShare& ShareTally::operator[](const Edge& edge) {
  const Cause cause = edge.cause == Cause::kOrder ? Cause::kUnrecorded : edge.cause;
  const auto share = [&](const std::string& name) {
    return &shares_
                .try_emplace({cause, edge.path, name},
                             PathShare{.cause = cause, .path = edge.path, .name = name, .rank = trace_->rank})
                .first->second;
  };
  NameId name;
  if (cause == Cause::kWork) {
    const DeviceOp& op = trace_->ops[edge.op];
    if (op.kind != OpKind::kKernel) return *share(OpName(*trace_, op));
    name = op.name;
  }
  if (cause == Cause::kCall || cause == Cause::kSync || cause == Cause::kQueueFull)
    name = trace_->calls[edge.call].name;
  PathShare*& known = known_[{cause, edge.path, name}];
  if (known == nullptr) known = share(std::string(trace_->names[name]));
  return *known;
}

PathShare& ShareTally::Add(const Edge& edge, Nanos length) {
  PathShare& share = (*this)[edge];
  ++share.pieces;
  share.time += length;
  share.longest = std::max(share.longest, length);
  return share;
}

std::vector<PathShare> ShareTally::Sorted(const Column<PathNode, uint32_t>& path_order) && {
  std::vector<PathShare> shares;
  shares.reserve(shares_.size());
  for (auto& [key, share] : shares_) shares.push_back(std::move(share));
  std::ranges::sort(shares, {}, [&path_order](const PathShare& share) {
    return std::tuple(-share.time, share.slack, share.cause, share.path ? path_order[share.path] : 0,
                      std::string_view(share.name));
  });
  return shares;
}

namespace {

using Tallies = std::map<int64_t, ShareTally>;

ShareTally& TallyOf(Tallies& tallies, const StepGraph& step) {
  return tallies.try_emplace(step.trace().rank, step.trace()).first->second;
}

std::vector<PathShare> Merged(Tallies tallies, const Paths& paths) {
  const Column<PathNode, uint32_t> order = paths.AlphabeticalOrder();
  std::vector<PathShare> shares;
  for (auto& [rank, tally] : tallies) std::ranges::move(std::move(tally).Sorted(order), std::back_inserter(shares));
  std::ranges::stable_sort(shares, {}, [](const PathShare& share) { return -share.time; });
  return shares;
}

}  // namespace

std::vector<PathShare> PathOf(const Outcome& outcome, const Paths& paths) {
  Tallies tallies;
  for (const JointPiece& piece : outcome.path) TallyOf(tallies, *piece.step).Add(*piece.edge, piece.length);
  return Merged(std::move(tallies), paths);
}

std::vector<PathShare> PathWithSlack(const TimeModel& model, const Paths& paths) {
  Tallies tallies;
  const Outcome measured = model.After({}, NewOverlap::kFree);
  for (const JointPiece& piece : measured.path) TallyOf(tallies, *piece.step).Add(*piece.edge, piece.length).slack = 0;
  for (const StepGraph& step : model.slowest()) {
    ShareTally& tally = TallyOf(tallies, step);
    const Column<Node, Nanos> slack = SlackOf(step.graph);
    for (const Edge& edge : step.graph.edges) {
      if (edge.cause != Cause::kWork && (edge.cause != Cause::kHost || edge.lag == 0)) continue;
      std::optional<Nanos>& least = tally[edge].slack;
      least = std::min(least.value_or(slack[edge.to]), slack[edge.to]);
    }
  }
  return Merged(std::move(tallies), paths);
}

}  // namespace tracegraph
