#include "analyzer/analysis/stalls.h"

#include <algorithm>

#include "analyzer/analysis/analysis.h"
#include "analyzer/base/format.h"
#include "schema/range_names.h"

namespace tracegraph {
namespace {

// A framework takes well under this from one launch to the next, even under a profiler.
constexpr Nanos kLongStretch = 1'000'000;
constexpr Nanos kLongStretchOneIn = 3;  // In a short step, a stretch of 1/N of the step counts as long too.

}  // namespace

IntervalSet QuietTimes(const StepGraph& step, bool any_length) {
  const Graph& graph = step.graph;
  std::vector<Interval> active;
  for (const Edge& edge : graph.edges) {
    if (edge.cause != Cause::kLaunch && edge.cause != Cause::kSync) continue;
    const Interval call = step.trace().calls[edge.call].time;
    active.push_back({call.start, std::max(call.end, call.start + 1)});
  }
  const Nanos least = any_length ? 0 : std::min(kLongStretch, graph.window.length() / kLongStretchOneIn);
  std::vector<Interval> quiet =
      IntervalSet(std::move(active)).HolesWithin({graph.host_start, graph.nodes[graph.host_end].time}).pieces();
  std::erase_if(quiet, [least](Interval stretch) { return stretch.length() < least; });
  return IntervalSet(std::move(quiet));
}

bool Stalls(const StepGraph& step, const IntervalSet& quiet, const Edge& edge) {
  const Interval time = step.graph.TimeOf(edge);
  return edge.OnHost() && edge.path && 2 * quiet.LengthWithin(time) > time.length();
}

bool LoadsData(const Analysis& analysis, PathId path) {
  const std::string name = Lowered(analysis.paths().Name(path));
  const auto says = [&name](std::string_view word) { return Holds(name, word); };
  return analysis.phases()[path] == Phase::kDataLoader ||
         (!IsOperator(analysis.paths(), path) && !says("checkpoint") && !says("model") &&
          std::ranges::any_of(schema::Names("data", "loader", "batch", "fetch"), says));
}

bool IsOperator(const Paths& paths, PathId path) {
  if (!path) return false;
  const std::string_view name = paths.Name(path);
  return schema::IsLibraryRange(name.substr(0, name.find(':') != std::string_view::npos ? name.find(':') : 0), name);
}

}  // namespace tracegraph
