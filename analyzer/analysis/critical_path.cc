#include "analyzer/analysis/critical_path.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "analyzer/analysis/replay.h"
#include "analyzer/analysis/work_groups.h"
#include "analyzer/trace/wording.h"

namespace tracegraph {
namespace {

// Past this share of the work or the launches, what is missing could be the critical path.
constexpr size_t kToleratedOneIn = 20;

std::optional<std::string> WhyNoReplay(const Scope& scope) {
  const Trace& trace = scope.trace();
  if (!trace.has_timeline) return "the input has totals and no events";
  if (!trace.ops.empty() && trace.calls.empty()) return "no launch was recorded";
  if (!trace.unplaced_busy.empty()) return "device work is on a clock of its own";
  size_t missing = 0;
  for (const OpId id : scope.ops()) missing += trace.ops[id].timed ? 0 : 1;
  for (const CallId id : scope.calls()) missing += trace.calls[id].lacks_work ? 1 : 0;
  if (missing * kToleratedOneIn <= scope.ops().size()) return std::nullopt;
  return Counted(static_cast<int64_t>(missing), "launch has", "launches have") + " no timed work";
}

class RankPath {
 public:
  RankPath(const Scope& scope, const std::vector<Edit>& edits, std::vector<bool>& applies)
      : scope_(scope), trace_(scope.trace()), edits_(edits), applies_(applies) {}

  CriticalPath Find(const Column<PathNode, uint32_t>& order) {
    CriticalPath result{.rank = trace_.rank};
    int64_t inferred = 0;
    for (const Update& update : scope_.updates()) {
      const Graph graph = BuildGraph(scope_, update);
      const Replay replay = ReplayGraph(graph, [this](const Edge& edge) { return FactorOf(edge); });
      result.wall_ns += replay.wall_ns;
      inferred += graph.inferred_waits;
      for (const PathPiece& piece : replay.critical_path) {
        PathShare& share = ShareOf(*piece.edge);
        ++share.pieces;
        share.time += piece.length;
        if (edits_.empty()) share.slack = 0;
      }
      if (edits_.empty()) AddSlack(graph);
    }
    for (auto& [key, share] : shares_) result.shares.push_back(std::move(share));
    std::ranges::sort(result.shares, {}, [&order](const PathShare& share) {
      return std::tuple(-share.time, share.slack, share.cause, share.path ? order[share.path] : 0,
                        std::string_view(share.name));
    });
    result.gaps.Count(gap::kInferredWaits, inferred, "wait",
                      "for something that the trace does not name, inferred from times or left out");
    return result;
  }

 private:
  double FactorOf(const Edge& edge) {
    double factor = 1;
    for (size_t i = 0; i < edits_.size(); ++i) {
      const Selector& selector = edits_[i].selector;
      const bool on_host =
          (edge.cause == Cause::kHost || edge.cause == Cause::kCall) && selector.PicksWithin(edge.path);
      const bool kernel = edge.cause == Cause::kWork && trace_.ops[edge.op].kind == OpKind::kKernel;
      if (!on_host && (!kernel || !selector.PicksName(trace_.names[trace_.ops[edge.op].name]))) continue;
      factor *= edits_[i].factor;
      applies_[i] = true;
    }
    return factor;
  }

  // A latency goes by its span alone: which kernel it came before says little.
  PathShare& ShareOf(const Edge& edge) {
    std::string name;
    if (edge.cause == Cause::kWork) name = OpName(trace_, trace_.ops[edge.op]);
    if (edge.cause == Cause::kCall || edge.cause == Cause::kSync) name = trace_.names[trace_.calls[edge.call].name];
    const Cause cause = edge.cause == Cause::kOrder ? Cause::kUnrecorded : edge.cause;
    return shares_.try_emplace({cause, edge.path, name}, PathShare{cause, edge.path, name}).first->second;
  }

  void AddSlack(const Graph& graph) {
    const Column<Node, Nanos> slack = SlackOf(graph);
    for (const NodeId id : graph.nodes.ids()) {
      for (const Edge& edge : graph.EdgesInto(id)) {
        if (edge.cause != Cause::kWork && (edge.cause != Cause::kHost || edge.lag == 0)) continue;
        std::optional<Nanos>& least = ShareOf(edge).slack;
        least = std::min(least.value_or(slack[id]), slack[id]);
      }
    }
  }

  const Scope& scope_;
  const Trace& trace_;
  const std::vector<Edit>& edits_;
  std::vector<bool>& applies_;
  std::map<std::tuple<Cause, PathId, std::string>, PathShare> shares_;
};

}  // namespace

std::optional<CriticalPath> FindCriticalPath(const Focus& focus, const std::vector<Edit>& edits, Gaps& why_not) {
  const Column<PathNode, uint32_t> order = focus.paths.AlphabeticalOrder();
  std::vector<bool> applies(edits.size(), false);
  std::optional<CriticalPath> slowest;
  for (const Scope& scope : focus.scopes) {
    if (const std::optional<std::string> reason = WhyNoReplay(scope)) {
      why_not.Add(gap::kCannotReplay, "the update cannot be replayed: " + *reason);
      return std::nullopt;
    }
    CriticalPath path = RankPath(scope, edits, applies).Find(order);
    if (!slowest || path.wall_ns > slowest->wall_ns) slowest = std::move(path);
  }
  if (slowest) slowest->edit_applies = std::move(applies);
  return slowest;
}

}  // namespace tracegraph
