// The kinds `tensors`, `gradients`, `modules` and `parameters`.
#include <tuple>

#include "analyzer/analysis/checkpoint_match.h"
#include "analyzer/analysis/module_costs.h"
#include "analyzer/results/queries/queries.h"

namespace tracegraph {
namespace {

struct TensorRow {
  const Tensor* tensor;
  PathId path;
  int64_t rank = 0;
};

struct GradientRow : Gradient {
  int64_t rank = 0;
};

template <typename Row, typename Value>
auto Optional(std::optional<Value> Row::* field) {
  return [field](const Row& row) { return OrNull(row.*field); };
}

}  // namespace

QueryTable TensorsTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  std::vector<TensorRow> rows;
  bool none = true;
  for (const Scope& scope : analysis.selection().scopes) {
    for (const Tensor& tensor : scope.trace().tensors) {
      const PathId path = scope.PathOf(tensor.origin);
      if (!path && !tensor.origin.declared_span) continue;
      none = false;
      if (selector.PicksName(tensor.name) || selector.PicksWithin(path) || selector.Is(tensor.category))
        rows.push_back({&tensor, path, scope.trace().rank});
    }
  }
  std::ranges::stable_sort(rows, {}, [](const TensorRow& row) {
    return std::tie(row.rank, row.tensor->name, row.tensor->origin.declared_span);
  });
  const Paths& paths = analysis.paths();
  const auto field = [](auto Tensor::* member) {
    return [member](const TensorRow& row) { return row.tensor->*member; };
  };
  const auto statistic = [](auto Statistics::* member) {
    return [member](const TensorRow& row) {
      return row.tensor->statistics ? OrNull(std::optional(*row.tensor->statistics.*member)) : Json();
    };
  };
  QueryTable table =
      TableOf(std::move(rows))
          .Add("path", kShown, [&paths](const TensorRow& row) { return PathOrNull(paths, row.path); })
          .Add("bytes", kShownSum, [](const TensorRow& row) { return OrNull(row.tensor->bytes); })
          .Add("storage_bytes", kPlain, [](const TensorRow& row) { return OrNull(row.tensor->storage_bytes); })
          .Add("shape", kShown, field(&Tensor::shape))
          .Add("dtype", kShown, field(&Tensor::dtype))
          .Add("device", kPlain, field(&Tensor::device))
          .Add("category", kShown, field(&Tensor::category))
          .Add("name", kShown, field(&Tensor::name))
          .Add("requires_grad", kPlain, field(&Tensor::requires_grad))
          .Add("held", kPlain, field(&Tensor::held))
          .Add("min", kRising, statistic(&Statistics::min))
          .Add("max", kPlain, statistic(&Statistics::max))
          .Add("mean", kPlain, statistic(&Statistics::mean))
          .Add("nans", kPlain, statistic(&Statistics::nans))
          .Add("infinities", kPlain, statistic(&Statistics::infinities))
          .Add("rank", kShownRising, &TensorRow::rank)
          .SortedBy("bytes");
  return FromProbes(std::move(table), analysis, none, gap::kNoTensors, "no tensors recorded");
}

QueryTable GradientsTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  std::vector<GradientRow> rows;
  bool none = true;
  for (const Scope& scope : analysis.selection().scopes) {
    for (const Gradient* gradient : GradientsOf(scope)) {
      none = false;
      if (!gradient->input && (selector.PicksName(gradient->key) || selector.Is(schema::NameOf(gradient->state))))
        rows.push_back({*gradient, scope.trace().rank});
    }
  }
  std::ranges::stable_sort(rows, {}, [](const GradientRow& row) { return std::tie(row.rank, row.root); });
  QueryTable table = TableOf(std::move(rows))
                         .Add("key", kShown, &GradientRow::key)
                         .Add("root", kPlain, &GradientRow::root)
                         .Add("state", kShown, [](const GradientRow& row) { return Word(row.state); })
                         .Add("norm", kShown, Optional(&Gradient::norm))
                         .Add("loss_scale", kPlain, Optional(&Gradient::loss_scale))
                         .Add("rank", kShownRising, &GradientRow::rank)
                         .SortedBy("key");
  return FromProbes(std::move(table), analysis, none, gap::kNoGradients, "no gradients recorded");
}

QueryTable ModulesTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  std::vector<ModuleCost> rows =
      ModuleCosts(analysis.selection(), analysis.costs(), analysis.phases(), analysis.memory().front());
  const bool none = rows.empty();
  std::erase_if(rows, [&selector](const ModuleCost& row) {
    return !selector.PicksName(row.module.name) && !selector.Is(row.module.type);
  });
  QueryTable table =
      TableOf(std::move(rows))
          .Add("name", kShown,
               [](const ModuleCost& row) { return row.module.name.empty() ? row.module.root : row.module.name; })
          .Add("root", kPlain, [](const ModuleCost& row) { return If(!row.module.root.empty(), row.module.root); })
          .Add("depth", kRising, &ModuleCost::depth)
          .Add("parameters", kShown, Optional(&ModuleCost::parameters))
          .Add("parameter_bytes", kPlain, Optional(&ModuleCost::parameter_bytes))
          .Add("calls", kShown, Optional(&ModuleCost::calls))
          .Add("forward_ns", kShown, Optional(&ModuleCost::forward_ns))
          .Add("backward_ns", kShown, Optional(&ModuleCost::backward_ns))
          .Add("kernel_ns", HasAttribution(analysis.selection()) ? kShown : kPlain, Optional(&ModuleCost::kernel_ns))
          .Add("allocated_bytes", kShown, Optional(&ModuleCost::allocated_bytes))
          .Add("gradient_faults", kPlain, Optional(&ModuleCost::gradient_faults))
          .Add("type", kShown, [](const ModuleCost& row) { return row.module.type; })
          .SortedBy("");
  return FromProbes(std::move(table), analysis, none, gap::kNoModules, "no modules recorded");
}

QueryTable ParametersTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const std::vector<Parameter>& model = analysis.selection().scopes.front().trace().parameters;
  const std::optional<std::vector<Parameter>>& checkpoint = analysis.selection().run->checkpoint;
  const bool matches = checkpoint && !model.empty();
  std::vector<ParameterMatch> rows;
  if (matches) rows = MatchCheckpoint(model, *checkpoint);
  for (const Parameter& each : model) {
    if (!matches) rows.push_back({&each});
  }
  std::ranges::stable_sort(rows, {}, &ParameterMatch::match);
  std::erase_if(rows, [&](const ParameterMatch& row) {
    return !selector.PicksName(row.either().key) && !(matches && selector.Is(schema::NameOf(row.match)));
  });
  const auto of = [](const Parameter* ParameterMatch::* side, auto get) {
    return [side, get](const ParameterMatch& row) { return row.*side != nullptr ? Json(get(*(row.*side))) : Json(); };
  };
  const auto dtype = [](const Parameter& each) { return CommonDtypeName(each.dtype); };
  const ColumnTraits with_checkpoint = matches ? kShown : kPlain;
  constexpr auto kModel = &ParameterMatch::model;
  QueryTable table =
      TableOf(std::move(rows))
          .Add("key", kShown, [](const ParameterMatch& row) { return row.either().key; })
          .Add("match", with_checkpoint, [matches](const ParameterMatch& row) { return If(matches, Word(row.match)); })
          .Add("root", kPlain, of(kModel, std::mem_fn(&Parameter::root)))
          .Add("shape", kShown, of(kModel, std::mem_fn(&Parameter::shape)))
          .Add("dtype", kShown, of(kModel, dtype))
          .Add("bytes", kShownSum, of(kModel, Optional(&Parameter::bytes)))
          .Add("trainable", matches ? kPlain : kShown, of(kModel, std::mem_fn(&Parameter::trainable)))
          .Add("buffer", kPlain, of(kModel, std::mem_fn(&Parameter::buffer)))
          .Add("tied_to", kPlain,
               of(kModel, [](const Parameter& each) { return If(!each.tied_to.empty(), each.tied_to); }))
          .Add("checkpoint_shape", with_checkpoint, of(&ParameterMatch::stored, std::mem_fn(&Parameter::shape)))
          .Add("checkpoint_dtype", with_checkpoint, of(&ParameterMatch::stored, dtype))
          .Add("likely_key", with_checkpoint,
               [](const ParameterMatch& row) { return If(!row.likely_key.empty(), row.likely_key); })
          .SortedBy("");
  if (model.empty()) table.gaps.Add(gap::kNoParameters, "no parameters recorded");
  return table;
}

}  // namespace tracegraph
