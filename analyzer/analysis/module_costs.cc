#include "analyzer/analysis/module_costs.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace tracegraph {
namespace {

constexpr size_t kDeepestModule = 64;

void Increase(std::optional<int64_t>& total, int64_t amount) { total = SaturatingSum(total.value_or(0), amount); }

// PyTorch's profiler names a module by its class and a number, and shows only its forward calls.
void AddFrames(const Scope& scope, std::map<std::string, size_t>& rows, std::vector<ModuleCost>& modules) {
  const Trace& trace = scope.trace();
  std::vector<const Frame*> frames;
  for (const Frame& frame : trace.frames) {
    if (trace.names[frame.name].starts_with(kModuleFrame) && scope.Owns(frame.time.start)) frames.push_back(&frame);
  }
  std::ranges::sort(frames, {}, [&trace](const Frame* frame) {
    return std::tuple(trace.threads[frame->thread].tid, frame->time.start, -frame->time.end);
  });
  std::vector<std::pair<const Frame*, size_t>> open;
  for (const Frame* frame : frames) {
    while (!open.empty() &&
           (open.back().first->thread != frame->thread || !open.back().first->time.Encloses(frame->time)))
      open.pop_back();
    if (open.size() == kDeepestModule) continue;
    const std::string own(trace.names[frame->name].substr(kModuleFrame.size()));
    const std::string name = open.empty() ? own : modules[open.back().second].module.name + "." + own;
    const auto [row, added] = rows.try_emplace(name, modules.size());
    if (added) modules.push_back({{.name = name, .type = own.substr(0, own.rfind('_'))}, std::ssize(open)});
    Increase(modules[row->second].calls, 1);
    Increase(modules[row->second].forward_ns, frame->time.length());
    open.emplace_back(frame, row->second);
  }
}

class ModuleTree {
 public:
  void AddModulesOf(const Trace& trace) {
    for (const Module& module : trace.modules) {
      if (!by_name_.try_emplace({module.root, module.name}, rows_.size()).second) continue;
      by_span_.try_emplace(module.span_name, rows_.size());
      rows_.push_back({module, module.name.empty() ? 0 : 1 + std::ranges::count(module.name, '.')});
    }
  }

  // Calls `visit` for the module with the dotted `name`, if there is one, and for each of its ancestors.
  template <typename Visit>
  void ForEachAround(std::string_view root, std::string_view name, Visit visit) {
    for (bool more = true; more;
         name = name.substr(0, name.rfind('.') == std::string_view::npos ? 0 : name.rfind('.'))) {
      if (const auto found = by_name_.find({root, name}); found != by_name_.end()) visit(rows_[found->second]);
      more = !name.empty();
    }
  }

  ModuleCost* WithSpan(std::string_view name) {
    const auto found = by_span_.find(name);
    return found != by_span_.end() && !name.empty() ? &rows_[found->second] : nullptr;
  }

  std::vector<ModuleCost>& rows() { return rows_; }

 private:
  std::vector<ModuleCost> rows_;
  std::map<std::pair<std::string_view, std::string_view>, size_t> by_name_;
  std::map<std::string_view, size_t> by_span_;
};

// A container such as a ModuleList is never called and has no span. So a module span's cost is also added to its
// ancestors, up to the module of the enclosing span.
void AddSpanCosts(ModuleTree& tree, const Selection& selection, const Column<PathNode, PathCost>& costs,
                  const Column<PathNode, Phase>& phases, const Column<PathNode, int64_t>& allocated) {
  const bool traced =
      std::ranges::any_of(selection.scopes, [](const Scope& scope) { return scope.trace().device_tracing; });
  Column<PathNode, ModuleCost*> innermost(costs.size(), nullptr);
  for (size_t row = 1; row < costs.size(); ++row) {
    const PathId id(row);
    const ModuleCost* above = innermost[id] = innermost[selection.paths.nodes()[id].parent];
    ModuleCost* own = tree.WithSpan(selection.paths.Name(id));
    if (own == nullptr) continue;
    innermost[id] = own;
    bool reached = false;
    tree.ForEachAround(own->module.root, own->module.name, [&](ModuleCost& each) {
      reached = reached || &each == above || (above != nullptr && &each != own && each.depth <= above->depth);
      if (reached) return;
      const bool backward = phases[id] == Phase::kBackward;
      if (costs[id].host.count > 0) {
        if (&each == own && !backward) Increase(each.calls, costs[id].host.count);
        Increase(backward ? each.backward_ns : each.forward_ns, costs[id].host.total);
        if (traced) Increase(each.kernel_ns, costs[id].all.kernel_ns);
      }
      if (allocated[Paths::kRoot] > 0) Increase(each.allocated_bytes, allocated[id]);
    });
  }
}

// Tensor bytes allocated under each path, including its children.
Column<PathNode, int64_t> AllocatedByPath(const Paths& paths, const MemoryUse& memory) {
  Column<PathNode, int64_t> allocated(paths.nodes().size(), 0);
  for (const Allocation& allocation : memory.allocations) {
    if (allocation.path && allocation.event().measure == MemoryMeasure::kTensor)
      allocated[allocation.path] = SaturatingSum(allocated[allocation.path], allocation.event().bytes);
  }
  for (size_t row = allocated.size(); row-- > 1;) {
    int64_t& parent = allocated[paths.nodes()[PathId(row)].parent];
    parent = SaturatingSum(parent, allocated[PathId(row)]);
  }
  return allocated;
}

void AddParameters(ModuleTree& tree, const Selection& selection) {
  for (ModuleCost& row : tree.rows()) row.parameters = row.parameter_bytes = 0;
  for (const Parameter& parameter : ParametersOf(selection)) {
    if (parameter.buffer || !parameter.tied_to.empty()) continue;
    tree.ForEachAround(parameter.root, parameter.key, [&parameter](ModuleCost& each) {
      Increase(each.parameters, ElementsOf(parameter.shape));
      Increase(each.parameter_bytes, parameter.bytes.value_or(0));
    });
  }
  std::map<std::pair<std::string_view, std::string_view>, bool> faulty;  // Whether each gradient is faulty on any rank.
  for (const Scope& scope : selection.scopes) {
    for (const Gradient* gradient : GradientsOf(scope))
      faulty[{gradient->root, gradient->key}] |= gradient->state != GradientState::kPresent;
  }
  for (const auto& [key, fault] : faulty)
    tree.ForEachAround(key.first, key.second,
                       [count = fault ? 1 : 0](ModuleCost& each) { Increase(each.gradient_faults, count); });
}

}  // namespace

std::vector<Parameter> ParametersOf(const Selection& selection) {
  std::vector<Parameter> parameters;
  std::set<std::tuple<std::string_view, std::string_view, Shape, std::string_view>> seen;
  for (const Scope& scope : selection.scopes) {
    for (const Parameter& each : scope.trace().parameters) {
      if (seen.emplace(each.root, each.key, each.shape, each.dtype).second) parameters.push_back(each);
    }
  }
  return parameters;
}

std::vector<const Gradient*> GradientsOf(const Scope& scope) {
  std::map<std::pair<std::string_view, std::string_view>, size_t> rows;
  std::vector<const Gradient*> gradients;
  for (const Gradient& gradient : scope.trace().gradients) {
    if (gradient.origin && !scope.PathOf(*gradient.origin)) continue;
    const auto [row, added] = rows.try_emplace({gradient.root, gradient.key}, gradients.size());
    if (added || !gradient.origin) {
      gradients.push_back(&gradient);
    } else if (gradients[row->second]->state == GradientState::kPresent) {
      gradients[row->second] = &gradient;
    }
  }
  return gradients;
}

std::vector<ModuleCost> ModuleCosts(const Selection& selection, const Column<PathNode, PathCost>& costs,
                                    const Column<PathNode, Phase>& phases, std::span<const MemoryUse> memory) {
  ModuleTree tree;
  for (const Scope& scope : selection.scopes) tree.AddModulesOf(scope.trace());
  if (tree.rows().empty()) {
    std::map<std::string, size_t> rows;
    std::vector<ModuleCost> modules;
    for (const Scope& scope : selection.scopes) AddFrames(scope, rows, modules);
    return modules;
  }
  AddParameters(tree, selection);
  Column<PathNode, int64_t> allocated(costs.size(), 0);
  for (const MemoryUse& use : memory)
    std::ranges::transform(allocated, AllocatedByPath(selection.paths, use), allocated.begin(), std::ranges::max);
  AddSpanCosts(tree, selection, costs, phases, allocated);
  return std::move(tree.rows());
}

}  // namespace tracegraph
