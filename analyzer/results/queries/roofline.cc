// The kinds `classes`, `roofline` and `kernel-runs`.
#include <absl/container/flat_hash_set.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analyzer/base/format.h"
#include "analyzer/base/optional.h"
#include "analyzer/results/efficiency.h"
#include "analyzer/results/queries/kinds.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

using schema::KernelClass;

std::optional<int64_t> WholeAmount(std::optional<double> amount) {
  return amount ? std::optional<int64_t>(std::llround(std::min(*amount, 9e18))) : std::nullopt;
}

struct ClassRow {
  KernelClass kernel_class{};
  int64_t count = 0;
  Nanos total_ns = 0;
  double share = 0;
};

void Declare(FieldList<ClassRow>& f) {
  f.Add("class", &ClassRow::kernel_class, "What kind of work the kernels do, from their operator or else their name.",
        kShown);
  f.Add("count", &ClassRow::count, "How many ran.", kShownSum);
  f.Add("total_ns", &ClassRow::total_ns, kNs, "Their time on the GPU.", kShownSum);
  f.Add("share", &ClassRow::share, "Their share of all kernel time.", kShown);
}

QueryRows<ClassRow> ListClasses(const QueryInput& input) {
  std::map<KernelClass, ClassRow> classes;
  double all = 0;
  const auto add = [&](KernelClass kernel_class, int64_t count, Nanos time) {
    ClassRow& row = classes.try_emplace(kernel_class, ClassRow{kernel_class}).first->second;
    row.count = SaturatingSum(row.count, count);
    row.total_ns = SaturatingSum(row.total_ns, time);
    all += static_cast<double>(time);
  };
  const bool by_class =
      input.selector.picks_all() || std::ranges::any_of(schema::kNamesOf<KernelClass>,
                                                        [&](std::string_view name) { return input.selector.Is(name); });
  for (size_t i = 0; i < input.selection().ranks.size(); ++i) {
    const Scope* scope = input.selection().ranks[i].scope;
    if (scope == nullptr || scope->ops().empty()) {
      for (const auto& [name, total] : input.analysis.profiles()[i]->by_name.kernels) {
        if (by_class) add(schema::ClassOfKernel(name), total.time.count, total.time.total);
      }
      continue;
    }
    const ScopeWork& work = input.analysis.WorkOf(*scope);
    for (const OpId id : scope->ops()) {
      const DeviceOp& op = scope->trace().ops[id];
      if (op.kind == OpKind::kKernel && op.timed && (by_class || input.selector.PicksWithin(scope->PlaceOf(id).path)))
        add(work.Of(id).kernel_class, 1, op.time.length());
    }
  }
  QueryRows<ClassRow> table{.sort = "total_ns"};
  for (auto& [kernel_class, row] : classes) {
    row.share = RoundedShare(static_cast<double>(row.total_ns) / std::max(all, 1.0));
    if (!by_class || input.selector.PicksName(schema::NameOf(kernel_class))) table.rows.push_back(row);
  }
  return table;
}

struct RooflineRow {
  std::optional<double> PerSecond(std::optional<double> amount, double unit) const {
    return If(amount && kernel_ns > 0, RoundedShare(1e9 * amount.value_or(0) / unit /
                                                    static_cast<double>(std::max<Nanos>(kernel_ns.value_or(0), 1))));
  }
  std::optional<double> Efficiency() const {
    return If(floor_ns && kernel_ns > 0,
              RoundedShare(floor_ns.value_or(0) / static_cast<double>(std::max<Nanos>(kernel_ns.value_or(0), 1))));
  }

  const OperatorWork* first = nullptr;
  int64_t count = 0;
  std::optional<Nanos> kernel_ns;
  std::optional<double> flops;
  std::optional<double> bytes;
  std::optional<double> floor_ns;
  std::string path;
};

// Without types, as from `emit_nvtx`, the kernel's name gives the size of an element and no more.
std::optional<std::string_view> ShownDtype(const OperatorWork& op) {
  if (const std::string_view dtype = DtypeOf(*op.operands); !dtype.empty()) return dtype;
  if (op.precision == schema::Precision::kFp64) return "float64";
  return If<std::string_view>(op.precision == schema::Precision::kFp32 || op.precision == schema::Precision::kTf32,
                              "float32");
}

void Declare(FieldList<RooflineRow>& f) {
  using Row = RooflineRow;
  f.Add("name", [](const Row& row) { return row.first->name; }, "The operator.", kShown);
  f.Add("class", [](const Row& row) { return row.first->kernel_class; }, "What kind of work it does.");
  f.Add("shapes", [](const Row& row) { return ShapesOf(*row.first->operands); }, kShapesMeaning, kShown);
  f.Add("dtype", [](const Row& row) { return ShownDtype(*row.first); }, "The type of its first tensor.");
  f.Add(
      "precision",
      [](const Row& row) { return If(row.first->precision != schema::Precision::kUnknown, row.first->precision); },
      "The format that it computes in, which decides its peak.", kShown);
  f.Add("count", &Row::count, "How often it ran.", kShownSum);
  f.Add("kernel_ns", &Row::kernel_ns, kNs, "The time of its kernels. Memsets are not in it.", kShownSum);
  f.Add(
      "flops", [](const Row& row) { return WholeAmount(row.flops); },
      "The FLOPs of all its calls, with two for a multiply-add.");
  f.Add(
      "bytes", [](const Row& row) { return WholeAmount(row.bytes); }, kBytes,
      "The least that all its calls must read and write.");
  f.Add(
      "tflops", [](const Row& row) { return row.PerSecond(row.flops, 1e12); }, "The rate that it reached, in TFLOP/s.",
      kShown);
  f.Add(
      "gbps", [](const Row& row) { return row.PerSecond(row.bytes, 1e9); }, "The same for its bytes, in GB/s.", kShown);
  f.Add(
      "bound", [](const Row& row) { return row.first->roof ? std::optional(row.first->roof->bound) : std::nullopt; },
      "Which peak sets its least time.", kShown);
  f.Add("efficiency", &Row::Efficiency, "That least time over its time. 1 is the roofline.", kShown);
  f.Add(
      "over_peak", [](const Row& row) { return row.Efficiency() > 1; },
      "Its efficiency is over 1, so it used a cache or does less than its shapes say.");
  f.Add("path", &Row::path, "The span path of its first call.", kAdded);
}

Gaps RooflineGaps(const QueryInput& input, const std::vector<RooflineRow>& rows) {
  constexpr double kMostlyCovered = 0.5;
  Gaps gaps;
  const Efficiency efficiency = EfficiencyOf(input.analysis);
  if (efficiency.covered_share.value_or(efficiency.flops ? 1 : 0) < kMostlyCovered)
    gaps.Add(gap::kNoShapes, fmt::format("only {} of kernel time is in operators with known shapes",
                                         FormatPercent(efficiency.covered_share.value_or(0), 1)));
  const auto lacks_peak = [](const RooflineRow& row) { return row.kernel_ns && row.bytes && !row.floor_ns; };
  gaps.Count(gap::kUnknownGpu, std::ranges::count_if(rows, lacks_peak), "row",
             "without an efficiency, since the GPU's peak for their type is not known");
  gaps.Count(gap::kOverPeak, std::ranges::count_if(rows, [](const RooflineRow& row) { return row.Efficiency() > 1; }),
             "row", "faster than the GPU's peak allows");
  return gaps;
}

QueryRows<RooflineRow> ListRoofline(const QueryInput& input) {
  std::map<std::tuple<std::string_view, std::vector<Shape>, std::string_view, schema::Precision, double, bool>,
           RooflineRow>
      groups;
  for (const Scope& scope : input.selection().scopes) {
    for (const OperatorWork& op : input.analysis.WorkOf(scope).operators) {
      if (!input.selector.PicksName(op.name) && !input.selector.Is(schema::NameOf(op.kernel_class)) &&
          !input.selector.PicksWithin(op.path))
        continue;
      RooflineRow& row = groups
                             .try_emplace({op.name, ShapesOf(*op.operands), DtypeOf(*op.operands), op.precision,
                                           op.cost ? op.cost->flops : -1, op.kernels > 0},
                                          RooflineRow{&op})
                             .first->second;
      if (++row.count == 1 && op.path) row.path = input.paths().Text(op.path);
      if (op.kernels > 0) row.kernel_ns = SaturatingSum(row.kernel_ns.value_or(0), op.kernel_ns);
      if (op.cost) row.flops = row.flops.value_or(0) + op.cost->flops;
      if (op.cost && op.cost->bytes) row.bytes = row.bytes.value_or(0) + *op.cost->bytes;
      if (op.roof) row.floor_ns = row.floor_ns.value_or(0) + op.roof->ns;
    }
  }
  QueryRows<RooflineRow> table;
  for (const auto& [key, row] : groups) {
    if (!row.first->operands->empty()) table.rows.push_back(row);
  }
  table.sort = std::ranges::any_of(table.rows, [](const RooflineRow& row) { return row.kernel_ns.has_value(); })
                   ? "kernel_ns"
                   : "flops";
  table.gaps = RooflineGaps(input, table.rows);
  return table;
}

struct KernelRunRow {
  const DeviceOp& op() const { return scope->trace().ops[id]; }

  std::optional<std::string_view> Module() const {
    const std::vector<std::string_view> frames = sources->index().ModulesOn(sources->Of(id));
    if (!frames.empty()) return frames.front().substr(kModuleFrame.size());
    return module_path ? std::optional(paths->Name(module_path)) : std::nullopt;
  }

  // An operator's amounts are shared among its kernels by their times.
  std::optional<int64_t> ShareOf(std::optional<double> amount) const {
    return WholeAmount(
        If(amount && owner->kernel_ns > 0, amount.value_or(0) * static_cast<double>(op().time.length()) /
                                               static_cast<double>(std::max<Nanos>(owner->kernel_ns, 1))));
  }

  const Scope* scope;
  const Paths* paths;
  const ScopeSources* sources;
  OpId id;
  int64_t step;
  const KernelWork* work;
  const OperatorWork* owner;
  PathId module_path;
};

void Declare(FieldList<KernelRunRow>& f) {
  using Row = KernelRunRow;
  f.Add("step", &Row::step, "The step that launched it.", kRising);
  f.Add("rank", [](const Row& row) { return row.scope->trace().rank; }, kRankMeaning, kRising);
  f.Add(
      "start_ns", [](const Row& row) { return row.op().time.start; }, kNs, "When it began, on its rank's clock.",
      kShownRising);
  f.Add("duration_ns", [](const Row& row) { return row.op().time.length(); }, kNs, "Its time on the GPU.", kShownSum);
  f.Add("name", [](const Row& row) { return row.scope->trace().names[row.op().name]; }, "The kernel's full name.");
  f.Add(
      "short_name", [](const Row& row) { return schema::ShortKernelName(row.scope->trace().names[row.op().name]); },
      "That name without template arguments and parameters.", kShown);
  f.Add(
      "functor",
      [](const Row& row) { return NonEmpty(schema::KernelFunctor(row.scope->trace().names[row.op().name])); },
      "For a generic kernel, the operation that it applies.");
  f.Add("class", [](const Row& row) { return row.work->kernel_class; }, "What kind of work it does.", kShown);
  f.Add(
      "path", [](const Row& row) { return row.paths->Text(row.scope->PlaceOf(row.id).path); },
      "The span path that launched it.");
  f.Add(
      "operator", [](const Row& row) { return NonEmpty(row.work->operator_name); }, "The operator that launched it.",
      kShownIfAny);
  f.Add(
      "shapes",
      [](const Row& row) {
        return row.owner != nullptr && !row.owner->operands->empty() ? std::optional(ShapesOf(*row.owner->operands))
                                                                     : std::nullopt;
      },
      kShapesMeaning);
  f.Add("module", &Row::Module, "The innermost module around its launch.", kShownIfAny);
  f.Add(
      "source", [](const Row& row) { return row.sources->index().SourceOf(row.sources->Of(row.id)); }, kSourceMeaning,
      kAdded);
  f.Add("stack", [](const Row& row) { return row.sources->index().Texts(row.sources->Of(row.id)); }, kStackMeaning);
  f.Add(
      "flops",
      [](const Row& row) {
        return row.owner != nullptr && row.owner->cost ? row.ShareOf(row.owner->cost->flops) : std::nullopt;
      },
      "Its operator's FLOPs, shared among its kernels by their times.");
  f.Add(
      "bytes",
      [](const Row& row) {
        return row.owner != nullptr && row.owner->cost ? row.ShareOf(row.owner->cost->bytes) : std::nullopt;
      },
      kBytes, "The same for the bytes.");
}

// For each path, the innermost of it and its ancestors that is a module's span.
Column<PathNode, PathId> ModulePaths(const Trace& trace, const Paths& paths) {
  absl::flat_hash_set<std::string_view> names;
  for (const Module& module : trace.modules) names.insert(module.span_name);
  Column<PathNode, PathId> innermost(paths.nodes().size());
  for (const PathId id : paths.nodes().ids()) {
    if (id != Paths::kRoot) innermost[id] = names.contains(paths.Name(id)) ? id : innermost[paths.nodes()[id].parent];
  }
  return innermost;
}

QueryRows<KernelRunRow> ListKernelRuns(const QueryInput& input) {
  const Selector& selector = input.selector;
  QueryRows<KernelRunRow> table{.sort = "start_ns"};
  for (const Scope& scope : input.selection().scopes) {
    const ScopeWork& work = input.analysis.WorkOf(scope);
    const ScopeSources& sources = input.analysis.SourcesOf(scope);
    const Column<PathNode, PathId> modules = ModulePaths(scope.trace(), input.paths());
    for (const Step& step : scope.steps()) {
      for (const size_t row : scope.index().RowsOf(step).ops) {
        const OpId id(row);
        const PathId path = scope.PlaceOf(id).path;
        const DeviceOp& op = scope.trace().ops[id];
        if (op.kind != OpKind::kKernel || !op.timed) continue;
        if (selector.PicksName(scope.trace().names[op.name]) || selector.Is(schema::NameOf(work.Of(id).kernel_class)) ||
            selector.PicksWithin(path)) {
          table.rows.push_back({&scope, &input.paths(), &sources, id, step.number, &work.Of(id), work.OwnerOf(id),
                                path ? modules[path] : path});
        }
      }
    }
  }
  return table;
}

}  // namespace

QueryKind ClassesKind() { return MakeKind("classes", "a class of kernels", ListClasses); }
QueryKind RooflineKind() {
  return MakeKind("roofline", "an operator and its shapes, against the GPU's peaks", ListRoofline);
}
QueryKind KernelRunsKind() { return MakeKind("kernel-runs", "one run of a kernel", ListKernelRuns); }

}  // namespace tracegraph
