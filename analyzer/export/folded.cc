#include <algorithm>
#include <map>
#include <string>

#include "analyzer/analysis/span_costs.h"
#include "analyzer/analysis/work_groups.h"
#include "analyzer/export/exports.h"
#include "analyzer/results/document.h"
#include "schema/kernel_names.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

// The format has no escapes, so a semicolon in a name becomes a colon.
std::string FrameName(std::string_view name) {
  std::string text = schema::Printable(name);
  std::ranges::replace(text, ';', ':');
  return text;
}

std::string StackOf(const Paths& paths, PathId path) {
  std::string stack;
  for (; path != Paths::kRoot; path = paths.nodes()[path].parent) stack.insert(0, FrameName(paths.Name(path)) + ";");
  return stack;
}

}  // namespace

void WriteFolded(const Analysis& analysis, bool device_time, std::ostream& out) {
  const Selection& selection = analysis.selection();
  std::map<std::pair<PathId, std::string>, Nanos> weights;  // By the path above a leaf, and the leaf's name.
  const auto add_kernel = [&weights](PathId path, std::string_view name, Nanos time) {
    weights[{path, FrameName(schema::ShortKernelName(name))}] += time;
  };
  if (device_time) {
    for (const Scope& scope : selection.scopes) {
      for (const OpId id : scope.ops()) {
        const DeviceOp& op = scope.trace().ops[id];
        add_kernel(scope.PlaceOf(id).path, OpName(scope.trace(), op), op.time.length());
      }
      for (const auto& [name, kernel] : scope.reported().kernels) add_kernel(Paths::kRoot, name, kernel.time.total);
    }
  } else {
    const Column<PathNode, PathCost>& costs = analysis.costs();
    for (const PathId id : costs.ids()) {
      if (id != Paths::kRoot)
        weights[{selection.paths.nodes()[id].parent, FrameName(selection.paths.Name(id))}] += costs[id].self_ns;
    }
  }
  std::map<std::string, Nanos> lines;
  for (const auto& [leaf, weight] : weights) {
    if (weight > 0) lines[StackOf(selection.paths, leaf.first) + leaf.second] += weight;
  }
  for (const auto& [stack, weight] : lines)
    out << (analysis.simulated() ? "SIMULATED;" : "") << stack << ' ' << weight << '\n';
}

}  // namespace tracegraph
