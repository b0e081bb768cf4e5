#include "analyzer/results/view/stack_tree.h"

#include <map>

#include "analyzer/analysis/stack_costs.h"
#include "analyzer/results/document.h"

namespace tracegraph {

void Declare(FieldList<StackColumns>& f) {
  f.Add("parent", &StackColumns::parent, "The caller's row, which is an earlier one; -1 for the root, which is row 0.");
  f.Add("name", &StackColumns::name, "The function, with its file and line.");
  f.Add("host", &StackColumns::host, kNs, "Its CPU time, callees included.");
  f.Add("device", &StackColumns::device, kNs, "The time of the kernels that it launched, callees included.");
}

StackColumns StackTreeOf(const Analysis& analysis) {
  constexpr Nanos kDrawnOneIn = 2000;
  constexpr size_t kLongestFrame = 200;
  for (const Scope& scope : analysis.selection().scopes) {
    const ScopeSources& sources = analysis.SourcesOf(scope);
    const SourceIndex& index = sources.index();
    if (index.empty()) continue;
    // A caller has a lower id than its callees. Key 0 is the root, and a frame's key is its id plus 1.
    const auto key_of = [](SourceId id) { return id ? id.index() + 1 : 0; };
    std::map<size_t, std::pair<Nanos, Nanos>, std::greater<>> times;
    for (const auto& [stack, cost] : CostsByStack(scope, sources, [](PathId) { return true; })) {
      if (!stack) continue;
      for (const auto& [state, time] : cost.host) times[key_of(stack)].first += time;
      times[key_of(stack)].second += cost.kernel_ns;
    }
    for (const auto& [key, time] : times) {
      if (key == 0) break;
      auto& [host, device] = times[key_of(index[SourceId(key - 1)].caller)];
      host += time.first;
      device += time.second;
    }
    if (times.empty()) continue;
    StackColumns tree{.host = {times[0].first}, .device = {times[0].second}};
    std::map<size_t, int64_t> rows{{0, 0}};
    for (auto entry = std::next(times.rbegin()); entry != times.rend(); ++entry) {
      const auto [host, device] = entry->second;
      if (host <= tree.host[0] / kDrawnOneIn && device <= tree.device[0] / kDrawnOneIn) continue;
      const SourceId frame(entry->first - 1);
      const SourceLine line = index.Describe(frame);
      rows[entry->first] = std::ssize(tree.parent);
      tree.parent.push_back(rows[key_of(index[frame].caller)]);
      tree.name.push_back(Shorten(line.file.empty() ? line.function : SourceText(line), kLongestFrame));
      tree.host.push_back(host);
      tree.device.push_back(device);
    }
    return tree;
  }
  return {};
}

}  // namespace tracegraph
