#include "analyzer/analysis/critical_path.h"

#include <algorithm>

#include "analyzer/analysis/work_groups.h"

namespace tracegraph {

PathShare& ShareTally::operator[](const Edge& edge) {
  const Cause cause = edge.cause == Cause::kOrder ? Cause::kUnrecorded : edge.cause;
  const auto share = [&](const std::string& name) {
    return &shares_.try_emplace({cause, edge.path, name}, PathShare{cause, edge.path, name}).first->second;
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

std::vector<PathShare> PathOf(const Outcome& outcome, const Paths& paths) {
  ShareTally tally(outcome.updates.front().trace());
  for (const Replay& replay : outcome.replays) {
    for (const PathPiece& piece : replay.critical_path) tally.Add(*piece.edge, piece.length);
  }
  return std::move(tally).Sorted(paths.AlphabeticalOrder());
}

std::vector<PathShare> PathWithSlack(const TimeModel& model, const Paths& paths) {
  ShareTally tally(model.slowest().front().trace());
  for (const UpdateGraph& update : model.slowest()) {
    for (const PathPiece& piece : update.measured.critical_path) tally.Add(*piece.edge, piece.length).slack = 0;
    const Column<Node, Nanos> slack = SlackOf(update.graph);
    for (const Edge& edge : update.graph.edges) {
      if (edge.cause != Cause::kWork && (edge.cause != Cause::kHost || edge.lag == 0)) continue;
      std::optional<Nanos>& least = tally[edge].slack;
      least = std::min(least.value_or(slack[edge.to]), slack[edge.to]);
    }
  }
  return std::move(tally).Sorted(paths.AlphabeticalOrder());
}

}  // namespace tracegraph
