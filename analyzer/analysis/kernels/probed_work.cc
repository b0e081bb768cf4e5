#include "analyzer/analysis/kernels/probed_work.h"

#include <algorithm>
#include <map>
#include <set>

#include "analyzer/base/format.h"

namespace tracegraph {
namespace {

using ModuleKey = std::pair<Phase, std::string_view>;

struct OfOneClass {
  std::vector<size_t> operators;
  std::vector<std::vector<OpId>> launches;  // Each kernel, with those that only finish its work.
};

bool HaveOneCost(const std::vector<ProbedOperator>& all, const std::vector<size_t>& rows) {
  const auto flops = [&all](size_t row) {
    return all[row].formula.CostOf({*all[row].operands}).value_or(OperatorCost()).flops;
  };
  return std::ranges::all_of(rows, [&](size_t row) { return flops(row) == flops(rows.front()); });
}

}  // namespace

std::vector<ProbedOperator> JoinProbedStep(const Scope& scope, const Step& step, const Dataflow& flow,
                                           const Paths& paths, const Column<PathNode, Phase>& phases) {
  using enum schema::KernelClass;
  const Trace& trace = scope.trace();
  std::vector<ProbedOperator> all;
  std::map<ModuleKey, std::map<schema::KernelClass, OfOneClass>> modules;
  for (const Operator& op : flow.operators) {
    if (op.operation == nullptr) continue;
    auto& classes = modules[{phases[op.path], paths.Name(op.path)}];
    const std::optional<Formula> formula = FormulaOf(op.name);
    if (!formula || !op.operands) continue;
    const Operation& given = *op.operation;
    classes[formula->kernel_class].operators.push_back(all.size());
    all.push_back({&op, *formula,
                   given.sizes.empty() ? op.operands
                                       : std::make_shared<const std::vector<Operand>>(
                                             ParseOperands(given.sizes, given.dtypes, given.scalars))});
  }
  for (const size_t row : scope.index().RowsOf(step).ops) {
    const DeviceOp& kernel = trace.ops[OpId(row)];
    if (kernel.kind != OpKind::kKernel) continue;
    // The program's own ranges are not in the probed step's paths.
    PathId path = scope.PlaceOf(OpId(row)).path;
    while (path && !modules.contains({phases[path], paths.Name(path)})) path = paths.nodes()[path].parent;
    if (!path) continue;
    auto& classes = modules[{phases[path], paths.Name(path)}];
    const bool convolves = classes.contains(kConvolution) && !classes.contains(kGemm);
    const auto group = classes.find(convolves && kernel.class_by_name == kGemm ? kConvolution : kernel.class_by_name);
    if (group == classes.end()) continue;
    std::vector<std::vector<OpId>>& launches = group->second.launches;
    const bool finishes = group->first == kGemm && Holds(Lowered(trace.names[kernel.name]), "reduce");
    (finishes && !launches.empty() ? launches.back() : launches.emplace_back()).emplace_back(row);
  }
  for (const auto& [key, classes] : modules) {
    for (const auto& [kernel_class, group] : classes) {
      const size_t each = group.launches.size() / group.operators.size();
      const bool may_take_several =
          all[group.operators.front()].formula.tier != Tier::kLight && HaveOneCost(all, group.operators);
      if (group.launches.size() % group.operators.size() != 0 || (each > 1 && !may_take_several)) continue;
      for (size_t i = 0; i < group.launches.size(); ++i) {
        std::vector<OpId>& kernels = all[group.operators[i / each]].kernels;
        kernels.insert(kernels.end(), group.launches[i].begin(), group.launches[i].end());
      }
    }
  }
  return all;
}

}  // namespace tracegraph
