#include "analyzer/analysis/module_costs.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <tuple>

namespace tracegraph {
namespace {

constexpr size_t kDeepestModule = 64;

void Increase(std::optional<int64_t>& total, int64_t amount) { total = SaturatingSum(total.value_or(0), amount); }

std::string_view ParentName(std::string_view name) {
  return name.substr(0, name.rfind('.') == std::string_view::npos ? 0 : name.rfind('.'));
}

// PyTorch's profiler names a module by its class and a number, and shows only its forward calls.
class FrameModules {
 public:
  void AddCalls(const Scope& scope) {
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
      const size_t row = RowOf(open.empty() ? SIZE_MAX : open.back().second, trace.names[frame->name]);
      Increase(modules_[row].calls, 1);
      Increase(modules_[row].forward_ns, frame->time.length());
      if (trace.device_tracing) Increase(modules_[row].kernel_ns, 0);
      open.emplace_back(frame, row);
    }
  }

  void AddKernels(const Scope& scope, const ScopeSources& sources) {
    std::map<SourceId, Nanos> times;
    for (const OpId id : scope.ops()) {
      const DeviceOp& op = scope.trace().ops[id];
      if (op.kind == OpKind::kKernel && op.timed) times[sources.Of(id)] += op.time.length();
    }
    for (const auto& [stack, time] : times) {
      std::vector<std::string_view> names = sources.index().ModulesOn(stack);
      std::ranges::reverse(names);
      size_t row = SIZE_MAX;
      for (const std::string_view name : names | std::views::take(kDeepestModule)) {
        row = RowOf(row, name);
        Increase(modules_[row].kernel_ns, time);
      }
    }
  }

  std::vector<ModuleCost> Take() && { return std::move(modules_); }

 private:
  size_t RowOf(size_t parent, std::string_view frame) {
    const std::string own(frame.substr(kModuleFrame.size()));
    const std::string name = parent == SIZE_MAX ? own : modules_[parent].module.name + "." + own;
    const auto [row, added] = rows_.try_emplace(name, modules_.size());
    const int64_t depth = parent == SIZE_MAX ? 0 : modules_[parent].depth + 1;
    if (added) modules_.push_back({{.name = name, .type = own.substr(0, own.rfind('_'))}, depth});
    return row->second;
  }

  std::map<std::string, size_t> rows_;
  std::vector<ModuleCost> modules_;
};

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
    for (bool more = true; more; name = ParentName(name)) {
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
    for (const Gradient* gradient : GradientsOf(scope)) faulty[{gradient->root, gradient->key}] |= !gradient->sound();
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

std::string QualifiedKey(const Trace& trace, const std::string& root, const std::string& key) {
  const bool several = !trace.parameters.empty() && trace.parameters.front().root != trace.parameters.back().root;
  return several && !root.empty() ? root + "." + key : key;
}

std::vector<const Gradient*> GradientsOf(const Scope& scope) {
  std::map<std::pair<std::string_view, std::string_view>, size_t> rows;
  std::vector<const Gradient*> gradients;
  for (const Gradient& gradient : scope.trace().gradients) {
    if (gradient.origin && !scope.PathOf(*gradient.origin)) continue;
    const auto [row, added] = rows.try_emplace({gradient.root, gradient.key}, gradients.size());
    if (added || !gradient.origin) {
      gradients.push_back(&gradient);
    } else if (gradients[row->second]->sound()) {
      gradients[row->second] = &gradient;
    }
  }
  return gradients;
}

std::vector<ModuleCost> ModuleCosts(const Analysis& analysis) {
  const Selection& selection = analysis.selection();
  const Column<PathNode, PathCost>& costs = analysis.costs();
  ModuleTree tree;
  for (const Scope& scope : selection.scopes) tree.AddModulesOf(scope.trace());
  if (tree.rows().empty()) {
    FrameModules modules;
    for (const Scope& scope : selection.scopes) modules.AddCalls(scope);
    for (const Scope& scope : selection.scopes) modules.AddKernels(scope, analysis.SourcesOf(scope));
    return std::move(modules).Take();
  }
  AddParameters(tree, selection);
  Column<PathNode, int64_t> allocated(costs.size(), 0);
  for (const MemoryUse& use : analysis.memory())
    std::ranges::transform(allocated, AllocatedByPath(selection.paths, use), allocated.begin(), std::ranges::max);
  AddSpanCosts(tree, selection, costs, analysis.phases(), allocated);
  return std::move(tree.rows());
}

std::vector<ModuleTypeCost> ByType(const std::vector<ModuleCost>& modules) {
  std::set<std::tuple<std::string_view, std::string_view, std::string_view>> all;
  for (const ModuleCost& each : modules) all.emplace(each.module.root, each.module.name, each.module.type);
  std::map<std::string_view, ModuleTypeCost> types;
  for (const ModuleCost& each : modules) {
    const auto& [root, name, type, span_name] = each.module;
    ModuleTypeCost& sum = types[type];
    sum.module.type = type;
    ++sum.modules;
    if (each.calls) Increase(sum.calls, *each.calls);
    bool inside = false;
    for (std::string_view outer = name; !outer.empty() && !inside;) {
      outer = ParentName(outer);
      inside = all.contains({root, outer, type});
    }
    for (const auto member : {&ModuleCost::parameters, &ModuleCost::forward_ns, &ModuleCost::backward_ns,
                              &ModuleCost::kernel_ns, &ModuleCost::allocated_bytes}) {
      if (const std::optional<int64_t> amount = each.*member; amount && !inside) Increase(sum.*member, *amount);
    }
  }
  std::vector<ModuleTypeCost> rows;
  rows.reserve(types.size());
  for (auto& [type, sum] : types) rows.push_back(std::move(sum));
  return rows;
}

}  // namespace tracegraph
