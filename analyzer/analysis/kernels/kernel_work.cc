#include "analyzer/analysis/kernels/kernel_work.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "analyzer/analysis/analysis.h"
#include "analyzer/analysis/kernels/probed_work.h"
#include "analyzer/base/format.h"
#include "analyzer/base/optional.h"
#include "schema/range_names.h"

namespace tracegraph {
namespace {

using schema::Precision;

constexpr uint32_t kShallow = 32;  // Up to this depth, walking every level is faster than a lookup.

// A name that says one of these is surer than the operator around it: vLLM's attention also fills the KV cache.
bool KeepsItsClass(schema::KernelClass by_name) {
  using enum schema::KernelClass;
  return by_name == kCommunication || by_name == kKvCache || by_name == kMoe || by_name == kQuantization ||
         by_name == kSampling;
}

Precision PrecisionOf(std::string_view dtype, Precision by_name) {
  if (dtype == "float16" || dtype == "bfloat16") return Precision::k16Bit;
  if (dtype.starts_with("float8")) return Precision::kFp8;
  if (dtype == "float64") return Precision::kFp64;
  if (dtype == "float32") return by_name == Precision::kTf32 ? by_name : Precision::kFp32;
  return dtype.empty() ? by_name : Precision::kUnknown;
}

class WorkFinder {
 public:
  WorkFinder(const Analysis& analysis, const Scope& scope)
      : analysis_(analysis), scope_(scope), trace_(scope.trace()) {}

  ScopeWork Find() && {
    if (!scope_.ops().empty()) {
      const auto [first, last] = std::ranges::minmax(scope_.ops());
      work_.first_op = first.index();
      work_.kernels.resize(last.index() + 1 - first.index());
    }
    for (const OpId id : scope_.ops()) Describe(id);
    if (!trace_.device_tracing) AddCpuOperators();
    for (const Claim& claim : claims_) {
      if (claim.heavy.span != nullptr &&
          (claim.heavy.formula.tier == Tier::kCore || !delegates_.contains(claim.heavy.key))) {
        Give(claim.kernel, RowOf(claim.heavy, claim));
      } else if (claim.light.span != nullptr) {
        Give(claim.kernel, RowOf(claim.light, claim));
      }
    }
    if (work_.operators.empty() && !trace_.operations.empty()) AddProbedOperators();
    for (size_t row = 0; row < work_.operators.size(); ++row) Complete(work_.operators[row], pending_[row]);
    for (const OpId id : scope_.ops()) {
      const OperatorWork* owner = work_.OwnerOf(id);
      if (owner != nullptr && owner->precision != Precision::kUnknown) At(id).precision = owner->precision;
    }
    return std::move(work_);
  }

 private:
  using CallKey = std::pair<const Span*, CallId>;  // A captured operator is called once by each replay.

  struct Level {
    const Span* span = nullptr;
    CallKey key;
    Formula formula;
  };

  // The operators that a kernel may count for.
  struct Claim {
    OpId kernel;  // None on a CPU.
    PathId path;
    Level heavy;
    Level light;
    const Span* mark = nullptr;  // Of a serving step.
  };

  struct Pending {
    Formula formula;
    const Span* mark = nullptr;
    Nanos longest = -1;  // The precision is that of the longest kernel whose name has one.
  };

  struct NameFacts {
    std::string_view name;
    std::optional<Formula> formula;
    bool is_mark = false;
  };

  KernelWork& At(OpId id) { return work_.kernels[id.index() - work_.first_op]; }

  NameFacts FactsOf(const Span& span) {
    const auto [entry, added] = names_.try_emplace(span.name);
    if (added) {
      const std::string_view name = schema::SplitOperatorText(trace_.names[span.name]).name;
      entry->second = {name, FormulaOf(name),
                       (name.starts_with("execute_") || name.starts_with("step[")) && AttentionSumsOf(name)};
    }
    return entry->second;
  }

  // The next span up that Visit needs. A deep stack is mostly plain frames, which are passed only once.
  SpanId Above(SpanId span) {
    std::vector<SpanId> passed;
    SpanId above = trace_.spans[span].parent;
    while (above && trace_.spans[above].depth > kShallow) {
      const Span& each = trace_.spans[above];
      if (const NameFacts facts = FactsOf(each); facts.formula || facts.is_mark || IsOperatorSpan(trace_, each)) break;
      passed.push_back(above);
      const auto known = above_plain_.find(above);
      above = known != above_plain_.end() ? known->second : each.parent;
    }
    for (const SpanId plain : passed) above_plain_[plain] = above;
    return above;
  }

  // Call for each span around a kernel, from the innermost on.
  void Visit(const Span& span, CallId replay, Claim& claim, KernelWork& kernel) {
    const auto [name, formula, is_mark] = FactsOf(span);
    const bool innermost = kernel.operator_name.empty() && (formula || IsOperatorSpan(trace_, span));
    if (innermost) kernel.operator_name = name;
    if (is_mark) claim.mark = &span;
    if (!formula) return;
    const Level level{&span, {&span, replay}, *formula};
    if (formula->tier == Tier::kLight) {
      if (innermost) claim.light = level;
    } else if (formula->tier == Tier::kCore || claim.heavy.span == nullptr) {
      claim.heavy = level;
    } else {
      delegates_.insert(level.key);
    }
    // Unfused attention runs plain GEMMs.
    const bool is_attention = formula->kernel_class == schema::KernelClass::kAttention;
    if (is_attention && !KeepsItsClass(kernel.kernel_class)) kernel.kernel_class = formula->kernel_class;
  }

  void Describe(OpId id) {
    using enum schema::KernelClass;
    const DeviceOp& op = trace_.ops[id];
    if (!work_.peaks.contains(op.queue.device))
      work_.peaks[op.queue.device] = PeaksOf(trace_, op.queue.device, analysis_.selection().run->peaks);
    KernelWork& kernel =
        At(id) = {op.kind == OpKind::kCopy || op.kind == OpKind::kFill ? kCopy : op.class_by_name, op.precision};
    if (op.kind != OpKind::kKernel) return;
    Claim claim{id, scope_.PlaceOf(id).path};
    for (CapturedId each = op.captured_in; each; each = trace_.captured_spans[each].parent) {
      if (!trace_.captured_spans[each].is_frame) Visit(trace_.captured_spans[each].span, op.call, claim, kernel);
    }
    for (SpanId each = op.call ? trace_.calls[op.call].span : SpanId(); each; each = Above(each))
      Visit(trace_.spans[each], {}, claim, kernel);
    const bool steps = claim.path && analysis_.phases()[claim.path] == Phase::kOptimizer;
    if (steps && (kernel.kernel_class == kOther || schema::IsMemoryPass(kernel.kernel_class)))
      kernel.kernel_class = kOptimizer;
    if (!steps && kernel.operator_name == "aten::_foreach_copy_") kernel.kernel_class = kCopy;
    // `topk` also routes tokens to experts, whose products have plain names.
    const bool may_be_expert =
        kernel.kernel_class == kOther || kernel.kernel_class == kGemm || kernel.kernel_class == kSampling;
    if (may_be_expert && Holds(kernel.operator_name, "moe")) kernel.kernel_class = kMoe;
    if (KeepsItsClass(op.class_by_name)) claim.heavy = {};
    if (claim.heavy.span != nullptr || claim.light.span != nullptr) claims_.push_back(claim);
  }

  // Without a GPU there are no kernels, and the matrix products and norms still have their counts.
  void AddCpuOperators() {
    for (const SpanId id : scope_.spans()) {
      const std::optional<Formula> formula = FactsOf(trace_.spans[id]).formula;
      if (!formula || formula->tier == Tier::kLight) continue;
      Claim claim{.path = scope_.PlaceOf(id).path};
      KernelWork unused;
      for (SpanId each = id; each; each = Above(each)) Visit(trace_.spans[each], {}, claim, unused);
      claims_.push_back(claim);
    }
  }

  void AddProbedOperators() {
    for (const Step& step : scope_.steps()) {
      for (ProbedOperator& each :
           JoinProbedStep(scope_, step, analysis_.DataflowOf(scope_), analysis_.paths(), analysis_.phases())) {
        if (each.kernels.empty() && each.formula.tier == Tier::kLight) continue;
        work_.operators.push_back({.name = each.op->name,
                                   .kernel_class = each.formula.kernel_class,
                                   .operands = each.operands,
                                   .path = each.op->path,
                                   .probed = each.op});
        pending_.push_back({each.formula});
        for (const OpId kernel : each.kernels) Give(kernel, work_.operators.size() - 1);
      }
    }
  }

  size_t RowOf(const Level& level, const Claim& claim) {
    const auto [row, added] = rows_.try_emplace(level.key, work_.operators.size());
    if (!added) return row->second;
    const auto text = [&](std::string_view key) {
      return AttributeOf<NameId>(trace_, *level.span, key).value_or(NameId());
    };
    const std::string_view sizes = SizesOf(trace_, *level.span);
    std::shared_ptr<const std::vector<Operand>>& operands =
        operands_[{sizes, text("dtypes"), text("scalars"), text("strides")}];
    if (!operands) {
      operands = std::make_shared<const std::vector<Operand>>(ParseOperands(
          sizes, trace_.names[text("dtypes")], trace_.names[text("scalars")], trace_.names[text("strides")]));
    }
    work_.operators.push_back({.name = FactsOf(*level.span).name,
                               .kernel_class = level.formula.kernel_class,
                               .operands = operands,
                               .path = claim.path});
    pending_.push_back({level.formula, claim.mark});
    return row->second;
  }

  void Give(OpId id, size_t row) {
    if (!id) return;
    using enum schema::KernelClass;
    const DeviceOp& op = trace_.ops[id];
    OperatorWork& owner = work_.operators[row];
    KernelWork& kernel = At(id);
    const Nanos time = op.timed ? op.time.length() : 0;
    ++owner.kernels;
    owner.kernel_ns = SaturatingSum(owner.kernel_ns, time);
    owner.device = op.queue.device;
    const bool tells = op.precision != Precision::kUnknown &&
                       (!schema::MultipliesMatrices(owner.kernel_class) || !schema::IsMemoryPass(op.class_by_name));
    if (tells && time > pending_[row].longest) {
      pending_[row].longest = time;
      owner.precision = op.precision;
    }
    kernel.owner = static_cast<int32_t>(row);
    kernel.operator_name = owner.name;
    const bool decides =
        pending_[row].formula.tier != Tier::kLight ? kernel.kernel_class != kAttention : kernel.kernel_class == kOther;
    if (decides) kernel.kernel_class = owner.kernel_class;
  }

  void Complete(OperatorWork& op, const Pending& pending) const {
    constexpr std::array<double, schema::kNamesOf<Precision>.size()> kElementBytes = {0, 8, 4, 4, 2, 1};
    const std::span<const Operand> operands = *op.operands;
    const std::string_view dtype =
        schema::MultipliesMatrices(op.kernel_class) && pending.formula.first < operands.size()
            ? operands[pending.formula.first].dtype
            : DtypeOf(*op.operands);
    op.precision = PrecisionOf(dtype, op.precision);
    const bool pages = op.kernel_class == schema::KernelClass::kAttention && pending.mark != nullptr;
    op.cost = pending.formula.CostOf({operands, kElementBytes[static_cast<size_t>(op.precision)],
                                      pages ? AttentionSumsOf(trace_.names[pending.mark->name]) : std::nullopt});
    if (op.cost && op.kernels > 0) op.roof = RoofOf(op.kernel_class, *op.cost, op.precision, work_.peaks.at(op.device));
  }

  const Analysis& analysis_;
  const Scope& scope_;
  const Trace& trace_;
  ScopeWork work_;
  std::vector<Claim> claims_;
  std::vector<Pending> pending_;            // One for each operator.
  absl::flat_hash_set<CallKey> delegates_;  // Wrappers around another operator that counts.
  absl::flat_hash_map<CallKey, size_t> rows_;
  absl::flat_hash_map<NameId, NameFacts> names_;
  absl::flat_hash_map<SpanId, SpanId> above_plain_;
  absl::flat_hash_map<std::tuple<std::string_view, NameId, NameId, NameId>, std::shared_ptr<const std::vector<Operand>>>
      operands_;
};

}  // namespace

std::optional<double> OperatorWork::Efficiency() const {
  return roof && kernel_ns > 0 ? std::optional(roof->ns / static_cast<double>(kernel_ns)) : std::nullopt;
}

ScopeWork FindWork(const Analysis& analysis, const Scope& scope) { return WorkFinder(analysis, scope).Find(); }

std::optional<Roof> RoofOf(schema::KernelClass kernel_class, const OperatorCost& cost, schema::Precision precision,
                           const GpuPeaks& peaks) {
  const std::optional<Roof> memory =
      cost.bytes && peaks.bytes_per_second > 0
          ? std::optional(Roof{1e9 * *cost.bytes / peaks.bytes_per_second, Bound::kMemory})
          : std::nullopt;
  if (!schema::MultipliesMatrices(kernel_class)) return memory;
  if (peaks.FlopsPerSecond(precision) <= 0) return std::nullopt;
  const Roof compute{1e9 * cost.flops / peaks.FlopsPerSecond(precision), Bound::kCompute};
  return memory && memory->ns > compute.ns ? memory : compute;
}

std::string_view DtypeOf(const std::vector<Operand>& operands) {
  const auto found =
      std::ranges::find_if(operands, [](const Operand& each) { return !each.shape.empty() && !each.dtype.empty(); });
  return found != operands.end() ? std::string_view(found->dtype) : std::string_view();
}

}  // namespace tracegraph
