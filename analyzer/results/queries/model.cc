// The kinds `tensors`, `gradients`, `modules`, `module-types` and `parameters`.
#include <tuple>

#include "analyzer/analysis/checkpoint_match.h"
#include "analyzer/analysis/module_costs.h"
#include "analyzer/results/queries/kinds.h"

namespace tracegraph {
void Declare(FieldList<ModuleCost>& f) {
  using Row = ModuleCost;
  f.Add(
      "name", [](const Row& row) { return row.module.name.empty() ? row.module.root : row.module.name; },
      "The module's qualified name.", kShown);
  f.Add("root", [](const Row& row) { return NonEmpty(row.module.root); }, "The model that it is part of.");
  f.Add("depth", &Row::depth, "How many modules lie above it.", kRising);
  f.Add("parameters", &Row::parameters, "Elements of its parameters, children included. A tied parameter counts once.",
        kShown);
  f.Add("parameter_bytes", &Row::parameter_bytes, kBytes, "Their size.");
  f.Add("calls", &Row::calls, "How often its forward pass ran.", kShown);
  f.Add("forward_ns", &Row::forward_ns, kNs, "Host time of its forward pass.", kShown);
  f.Add("backward_ns", &Row::backward_ns, kNs, "Host time of its backward pass.", kShown);
  f.Add("kernel_ns", &Row::kernel_ns, kNs, "Time of the kernels launched in both.", kShown);
  f.Add("allocated_bytes", &Row::allocated_bytes, kBytes, "Memory allocated in both.", kShown);
  f.Add("gradient_faults", &Row::gradient_faults, "Its parameters whose gradient is missing, zero or not finite.");
  f.Add("type", [](const Row& row) { return row.module.type; }, "Its class.", kShown);
}

void Declare(FieldList<ModuleTypeCost>& f) {
  using Row = ModuleTypeCost;
  f.Add("type", [](const Row& row) { return row.module.type; }, "The modules' class.", kShown);
  f.Add("modules", &Row::modules, "How many modules have it.", kShownSum);
  f.Add("calls", &Row::calls, "How often their forward passes ran.", kShown);
  f.Add("parameters", &Row::parameters, "Elements of their parameters, children included.", kShownIfAny);
  f.Add("forward_ns", &Row::forward_ns, kNs, "Host time of their forward passes, children included.", kShown);
  f.Add("backward_ns", &Row::backward_ns, kNs, "Host time of their backward passes.", kShownIfAny);
  f.Add("kernel_ns", &Row::kernel_ns, kNs, "Time of the kernels launched in both.", kShownIfAny);
  f.Add("allocated_bytes", &Row::allocated_bytes, kBytes, "Memory allocated in both.", kShownIfAny);
}

namespace {

struct TensorRow {
  const Tensor* tensor;
  PathId path;
  int64_t rank = 0;
  const Paths* paths = nullptr;
};

void Declare(FieldList<TensorRow>& f) {
  using Row = TensorRow;
  const auto own = [](auto Tensor::* member) { return [member](const Row& row) { return row.tensor->*member; }; };
  const auto statistic = [](auto Statistics::* member) {
    return [member](const Row& row) { return MemberOf(row.tensor->statistics, member); };
  };
  f.Add(
      "path", [](const Row& row) { return PathText(*row.paths, row.path); }, "Where the tensor was recorded.", kShown);
  f.Add("bytes", own(&Tensor::bytes), kBytes, "The size of its elements.", kShownSum);
  f.Add("storage_bytes", own(&Tensor::storage_bytes), kBytes, "The size of the storage that it views.");
  f.Add("shape", own(&Tensor::shape), "Its size in each dimension.", kShown);
  f.Add("dtype", own(&Tensor::dtype), "Its type of element.", kShown);
  f.Add("device", own(&Tensor::device), "Its device, as the framework names it.");
  f.Add("category", own(&Tensor::category), "What it is for.", kShown);
  f.Add("name", own(&Tensor::name), "Its name, which may be empty.", kShown);
  f.Add("requires_grad", own(&Tensor::requires_grad), "Autograd tracks it.");
  f.Add("held", own(&Tensor::held), "The program kept it past the step.");
  f.Add("min", statistic(&Statistics::min), "The least of its finite elements.", kRising);
  f.Add("max", statistic(&Statistics::max), "The greatest of its finite elements.");
  f.Add("mean", statistic(&Statistics::mean), "The mean of its finite elements.");
  f.Add("nans", statistic(&Statistics::nans), "How many elements are NaN.");
  f.Add("infinities", statistic(&Statistics::infinities), "How many elements are infinite.");
  f.Add("rank", &Row::rank, kRankMeaning, kShownRising);
}

QueryRows<TensorRow, FromProbes> ListTensors(const QueryInput& input) {
  const DiagnosedAnalysis& analysis = input.analysis;
  const Selector& selector = input.selector;
  std::vector<TensorRow> rows;
  bool none = true;
  for (const Scope& scope : analysis.selection().scopes) {
    for (const Tensor& tensor : scope.trace().tensors) {
      const PathId path = scope.PathOf(tensor.origin);
      if (!path && !tensor.origin.declared_span) continue;
      none = false;
      if (selector.PicksName(tensor.name) || selector.PicksWithin(path) || selector.Is(tensor.category))
        rows.push_back({&tensor, path, scope.trace().rank, &input.paths()});
    }
  }
  std::ranges::stable_sort(rows, {}, [](const TensorRow& row) {
    return std::tie(row.rank, row.tensor->name, row.tensor->origin.declared_span);
  });
  return {std::move(rows),
          "bytes",
          {analysis.probed_step()},
          GapIf(none, input.analysis, gap::kNoTensors, "no tensors recorded")};
}

struct GradientRow : Gradient {
  int64_t rank = 0;
};

void Declare(FieldList<GradientRow>& f) {
  using Row = GradientRow;
  f.Add("key", &Row::key, "The parameter's name in its model.", kShown);
  f.Add("root", &Row::root, "That model.");
  f.Add("state", &Row::state,
        "Whether the gradient is there, and sound. `idle`: the parameter had no turn in this step.", kShown);
  f.Add("norm", &Row::norm, "Its L2 norm, divided by the loss scale if there is one.", kShown);
  f.Add(
      "fault", [](const Row& row) { return If(row.fault != TrainingFault::kNone, row.fault); },
      "What is wrong with the way in which it is trained.", kShownIfAnyAdded);
  f.Add("loss_scale", &Row::loss_scale, "The scale of mixed-precision training.");
  f.Add("rank", &Row::rank, kRankMeaning, kShownRising);
}

QueryRows<GradientRow, FromProbes> ListGradients(const QueryInput& input) {
  const DiagnosedAnalysis& analysis = input.analysis;
  const Selector& selector = input.selector;
  std::vector<GradientRow> rows;
  bool none = true;
  for (const Scope& scope : analysis.selection().scopes) {
    for (const Gradient* gradient : GradientsOf(scope)) {
      none = false;
      if (!gradient->input && (selector.PicksName(gradient->key) || selector.Is(schema::NameOf(gradient->state)) ||
                               selector.Is(schema::NameOf(gradient->fault))))
        rows.push_back({*gradient, scope.trace().rank});
    }
  }
  std::ranges::stable_sort(rows, {}, [](const GradientRow& row) { return std::tie(row.rank, row.root); });
  const bool several =
      std::ranges::any_of(rows, [&rows](const GradientRow& row) { return row.root != rows.front().root; });
  return {std::move(rows),
          "key",
          {analysis.probed_step()},
          GapIf(none, input.analysis, gap::kNoGradients, "no gradients recorded"),
          {{"root", several ? kShown : kPlain}}};
}

QueryRows<ModuleCost, FromProbes> ListModules(const QueryInput& input) {
  const DiagnosedAnalysis& analysis = input.analysis;
  const Selector& selector = input.selector;
  std::vector<ModuleCost> rows = ModuleCosts(analysis);
  const bool none = rows.empty();
  std::erase_if(rows, [&selector](const ModuleCost& row) {
    return !selector.PicksName(row.module.name) && !selector.Is(row.module.type);
  });
  return {std::move(rows),
          "",
          {analysis.probed_step()},
          GapIf(none, input.analysis, gap::kNoModules, "no modules recorded"),
          {{"kernel_ns", input.analysis.attributed() ? kShown : kPlain}}};
}

QueryRows<ModuleTypeCost, FromProbes> ListModuleTypes(const QueryInput& input) {
  std::vector<ModuleTypeCost> rows = ByType(ModuleCosts(input.analysis));
  const bool none = rows.empty();
  const bool on_gpu = std::ranges::any_of(rows, [](const ModuleCost& row) { return row.kernel_ns > 0; });
  std::erase_if(rows, [&input](const ModuleCost& row) { return !input.selector.PicksName(row.module.type); });
  return {std::move(rows),
          on_gpu ? "kernel_ns" : "forward_ns",
          {input.analysis.probed_step()},
          GapIf(none, input.analysis, gap::kNoModules, "no modules recorded")};
}

struct ParameterRow : ParameterMatch {
  bool checked = false;  // Whether the parameter was checked against a checkpoint.
};

std::optional<std::string> DtypeOf(const Parameter* parameter) {
  return parameter != nullptr ? std::optional(CommonDtypeName(parameter->dtype)) : std::nullopt;
}

void Declare(FieldList<ParameterRow>& f) {
  using Row = ParameterRow;
  const auto in_model = [](auto Parameter::* member) {
    return [member](const Row& row) { return MemberOf(row.model, member); };
  };
  f.Add(
      "key", [](const Row& row) { return row.either().key; },
      "The parameter's name in its model, or in the checkpoint.", kShown);
  f.Add(
      "match", [](const Row& row) { return If(row.checked, row.match); },
      "How the checkpoint has it: `missing` from it, or `extra` in it. Null without a checkpoint.");
  f.Add("root", in_model(&Parameter::root), "The model that has it.");
  f.Add("shape", in_model(&Parameter::shape), "Its shape in the model.", kShown);
  f.Add("dtype", [](const Row& row) { return DtypeOf(row.model); }, "Its type of element in the model.", kShown);
  f.Add("bytes", in_model(&Parameter::bytes), kBytes, "Its size in the model.", kShownSum);
  f.Add("trainable", in_model(&Parameter::trainable), "It needs a gradient.", kShown);
  f.Add("buffer", in_model(&Parameter::buffer), "It is a buffer, such as a running mean.");
  f.Add(
      "tied_to", [](const Row& row) { return row.model != nullptr ? NonEmpty(row.model->tied_to) : std::nullopt; },
      "The first key of the same tensor.");
  f.Add(
      "checkpoint_shape", [](const Row& row) { return MemberOf(row.stored, &Parameter::shape); },
      "Its shape in the checkpoint.");
  f.Add(
      "checkpoint_dtype", [](const Row& row) { return DtypeOf(row.stored); }, "Its type of element in the checkpoint.");
  f.Add(
      "likely_key", [](const Row& row) { return NonEmpty(row.likely_key); },
      "For a missing or an extra one, its probable name on the other side.");
}

QueryRows<ParameterRow> ListParameters(const QueryInput& input) {
  const std::vector<Parameter>& model = input.analysis.parameters();
  const std::optional<std::vector<Parameter>>& checkpoint = input.selection().run->checkpoint;
  QueryRows<ParameterRow> table;
  if (model.empty()) {
    table.gaps.Add(gap::kNoParameters, "no parameters recorded");
  } else if (checkpoint) {
    for (const ParameterMatch& match : MatchCheckpoint(model, *checkpoint)) table.rows.push_back({match, true});
    table.traits = {{"match", kShown},
                    {"trainable", kPlain},
                    {"checkpoint_shape", kShown},
                    {"checkpoint_dtype", kShown},
                    {"likely_key", kShown}};
  } else {
    for (const Parameter& each : model) table.rows.push_back({{&each}});
  }
  std::ranges::stable_sort(table.rows, {}, &ParameterRow::match);
  std::erase_if(table.rows, [&selector = input.selector](const ParameterRow& row) {
    return !selector.PicksName(row.either().key) && !(row.checked && selector.Is(schema::NameOf(row.match)));
  });
  return table;
}

}  // namespace

QueryKind TensorsKind() { return MakeKind("tensors", "a tensor", ListTensors); }

QueryKind GradientsKind() { return MakeKind("gradients", "a parameter's gradient", ListGradients); }

QueryKind ModulesKind() { return MakeKind("modules", "a module, with its parameters, time and memory", ListModules); }

QueryKind ModuleTypesKind() { return MakeKind("module-types", "a class of modules, with their time", ListModuleTypes); }

QueryKind ParametersKind() {
  return MakeKind("parameters", "a parameter, matched against --checkpoint if that is given", ListParameters);
}

}  // namespace tracegraph
