// Fixes that save trips to memory, and launches, by doing the work of several kernels in one.
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <set>
#include <span>

#include "analyzer/analysis/forecast/models.h"
#include "analyzer/base/format.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

using schema::KernelClass;
using KernelRun = std::span<const WorkPart* const>;

// Calls `visit(first, end)` for each longest stretch of a run whose kernels all fit.
template <typename Fits, typename Visit>
void ForEachStretch(KernelRun run, const Fits& fits, const Visit& visit) {
  for (size_t first = 0, end = 0; first < run.size(); first = end + 1) {
    end = first;
    while (end < run.size() && fits(*run[end])) ++end;
    if (end > first) visit(first, end);
  }
}

bool IsPass(const WorkPart& part) {
  return schema::IsMemoryPass(part.op->class_by_name) && part.work->kernel_class != KernelClass::kOptimizer;
}

// Inductor's, TensorRT's and XLA's kernels are fused already.
bool IsGenerated(std::string_view kernel) {
  return kernel.starts_with("triton_") || kernel.starts_with("__myl_") || Holds(kernel, "generatedNativePointwise") ||
         (Holds(kernel, "_fusion") && !Holds(kernel, "::"));
}

// A library's own kernels around a product, such as changes of layout, cannot be fused with.
bool IsFusable(const WorkPart& part) {
  return IsPass(part) && !IsGenerated(part.name) && part.op->graph_node == 0 &&
         (part.owner == nullptr || !schema::MultipliesMatrices(part.owner->kernel_class) ||
          Holds(part.name, "at::native::"));
}

// No compiler fuses across phases, or without limit.
template <typename Visit>
void ForEachChain(KernelRun run, const Visit& visit) {
  constexpr size_t kLongestChain = 32;
  ForEachStretch(run, IsFusable, [&](size_t first, size_t end) {
    for (size_t last = first; first < end; first = last) {
      while (last < std::min(end, first + kLongestChain) && run[last]->phase == run[first]->phase) ++last;
      visit(run.subspan(first, last - first));
    }
  });
}

struct FusedChains {
  StepChange change;
  absl::flat_hash_map<CallId, Factor> launches;  // Those that go.
};

// `worth` says which chains to fuse.
template <typename Worth>
FusedChains FuseEach(const StepParts& parts, const Worth& worth) {
  FusedChains fused;
  for (const KernelRun run : parts.runs) {
    ForEachChain(run, [&](KernelRun chain) {
      if (chain.size() < 2 || !worth(chain)) return;
      ++fused.change.groups;
      fused.change.largest_group = std::max(fused.change.largest_group, std::ssize(chain));
      const WorkPart* largest = std::ranges::max(chain, {}, &WorkPart::time);
      for (const WorkPart* part : chain) {
        const Factor rest = parts.trains ? factor::kRestOfChainInTraining : factor::kRestOfChain;
        fused.change.ScaleWork(*part, part == largest ? factor::kLargestOfChain : rest);
        const bool is_own_call = parts.step.trace().calls[part->op->call].role == schema::ApiRole::kKernelLaunch;
        if (part != largest && is_own_call) fused.launches[part->op->call] = factor::kHostOfFusedLaunch;
      }
    });
  }
  return fused;
}

// A kernel that is not launched has no gap before it.
void DropGaps(const StepParts& parts, const absl::flat_hash_map<CallId, Factor>& launches, StepChange& change) {
  const Graph& graph = parts.step.graph;
  for (size_t i = 0; i < graph.edges.size() && !launches.empty(); ++i) {
    const Edge& edge = graph.edges[i];
    if (edge.cause == Cause::kStream && edge.op && edge.lag < kLongestLatency &&
        launches.contains(parts.step.trace().ops[edge.op].call))
      change.factors.emplace_back(i, Factor{0, 0, 0});
  }
}

// The exponential of a softmax that is not that of a loss.
bool IsSoftmax(const WorkPart& part) {
  if (part.op->class_by_name == KernelClass::kElementwise)
    return Holds(part.name, "exp_kernel") || (part.name.starts_with("triton_") && Holds(part.name, "softmax"));
  return part.op->class_by_name == KernelClass::kReduction && Holds(Lowered(part.name), "softmax");
}

bool IsOfALoss(const WorkPart& part) {
  return Holds(part.name, "nll_loss") || Holds(part.name, "LogSoftMax") || Holds(part.name, "log_softmax") ||
         Holds(part.work->operator_name, "log_softmax");
}

// Attention's products are batched, and those of a router or a classifier are not.
bool MayBeOfAttention(const WorkPart& part) {
  const std::string_view name = part.work->operator_name;
  return part.op->class_by_name == KernelClass::kGemm && name != "aten::mm" && name != "aten::addmm" &&
         name != "aten::linear";
}

// The number of elements and the last size.
std::pair<double, int64_t> ScoresKey(const Shape& shape) {
  return {static_cast<double>(ElementsOf(shape)), shape.empty() ? 0 : shape.back()};
}

bool TouchesScores(const WorkPart& part, const std::set<std::pair<double, int64_t>>& scores) {
  if (part.owner == nullptr || part.owner->operands->empty()) return false;
  const std::vector<Operand>& operands = *part.owner->operands;
  if (std::ranges::any_of(operands, [&](const Operand& each) { return scores.contains(ScoresKey(each.shape)); }))
    return true;
  if (part.owner->name != "aten::bmm" || operands.size() < 2 || operands[0].shape.empty() || operands[1].shape.empty())
    return false;
  Shape product = operands[0].shape;
  product.back() = operands[1].shape.back();
  return scores.contains(ScoresKey(product));
}

Factor InFusedAttention(const WorkPart& gemm) {
  const OperatorWork* op = gemm.owner;
  const double peak = op != nullptr ? gemm.peaks->FlopsPerSecond(op->precision) : 0;
  if (peak <= 0 || !op->cost || op->kernel_ns <= 0 || op->precision != schema::Precision::k16Bit)
    return factor::kGemmsInFusedAttention;
  const double at_peak = 1e9 * op->cost->flops / peak / static_cast<double>(op->kernel_ns);
  return Factor::Of([&](Case which) {
    return std::min(at_peak / factor::kOfPeakInFusedAttention[which], factor::kGemmsInFusedAttention[which]);
  });
}

}  // namespace

// Unfused attention is a softmax between two products. With shapes, whatever else touches its scores belongs to it.
StepChange FuseAttention(const StepParts& parts) {
  absl::flat_hash_set<const WorkPart*> members;
  std::set<std::pair<double, int64_t>> scores;
  StepChange change;
  for (const KernelRun run : parts.runs) {
    ForEachStretch(run, IsPass, [&](size_t first, size_t end) {
      const KernelRun between = run.subspan(first, end - first);
      const auto any = [between](const auto& holds) {
        return std::ranges::any_of(between, [&](const WorkPart* part) { return holds(*part); });
      };
      if (first == 0 || end == run.size() || !MayBeOfAttention(*run[first - 1]) || !MayBeOfAttention(*run[end]) ||
          !any(IsSoftmax) || any(IsOfALoss) ||
          !any([](const WorkPart& part) { return part.op->class_by_name == KernelClass::kReduction; }) ||
          any([](const WorkPart& part) { return part.op->class_by_name == KernelClass::kNorm; }))
        return;
      ++change.groups;
      const WorkPart& softmax = **std::ranges::find_if(between, [](const WorkPart* part) { return IsSoftmax(*part); });
      const bool has_shape = softmax.owner != nullptr && !softmax.owner->operands->empty() &&
                             softmax.owner->operands->front().shape.size() > 2;
      if (has_shape) scores.insert(ScoresKey(softmax.owner->operands->front().shape));
      for (const WorkPart* part : run.subspan(first - 1, between.size() + 2)) {
        if (!has_shape || part->owner == nullptr || !IsPass(*part)) members.insert(part);
      }
    });
  }
  absl::flat_hash_map<CallId, Factor> launches;
  for (const WorkPart& part : parts.work) {
    if (!members.contains(&part) && !((IsPass(part) || MayBeOfAttention(part)) && TouchesScores(part, scores)))
      continue;
    change.ScaleWork(part, IsPass(part) ? factor::kScoresInFusedAttention : InFusedAttention(part));
    if (IsPass(part) && part.op->graph_node == 0) launches[part.op->call] = factor::kHostOfFusedLaunch;
  }
  change.ScaleLaunches(parts, launches);
  DropGaps(parts, launches, change);
  return change;
}

StepChange FuseChains(const StepParts& parts) {
  // Pairs of small kernels are everywhere, and fusing one saves little.
  constexpr Nanos kSmallKernel = 50'000;
  auto [change, launches] = FuseEach(parts, [](KernelRun chain) {
    return chain.size() > 2 || std::min(chain[0]->time, chain[1]->time) >= kSmallKernel;
  });
  for (size_t i = 0; i < parts.host.size(); ++i) {
    const Edge& edge = parts.step.graph.edges[i];
    if (edge.cause == Cause::kCall && launches.contains(edge.call)) change.factors.emplace_back(i, Factor{0, 0, 0});
  }
  DropGaps(parts, launches, change);
  return std::move(change);
}

StepChange Compile(const StepParts& parts) {
  const auto is_eager = [](const WorkPart& part) {
    return IsFusable(part) && (Holds(part.name, "at::native::") || part.work->operator_name.starts_with("aten::"));
  };
  if (std::ranges::none_of(parts.work, is_eager)) return {};
  auto [change, launches] = FuseEach(parts, [](KernelRun /*chain*/) { return true; });
  DropGaps(parts, launches, change);
  const bool is_compiled =
      std::ranges::any_of(parts.work, [](const WorkPart& part) { return part.name.starts_with("triton_"); });
  for (const WorkPart& part : parts.work) {
    const bool in_model =
        part.is_kernel() && part.work->kernel_class != KernelClass::kOptimizer && !part.op->communication;
    if (in_model && !is_compiled) launches.try_emplace(part.op->call, factor::kHostOfCompiledLaunch);
  }
  change.ScaleLaunches(parts, launches);
  return std::move(change);
}

StepChange FuseOptimizer(const StepParts& parts) {
  std::set<std::string_view> kinds;
  std::vector<const WorkPart*> kernels;
  for (const WorkPart& part : parts.work) {
    if (part.work->kernel_class != KernelClass::kOptimizer) continue;
    const std::string lowered = Lowered(part.name);
    if (Holds(lowered, "fused") || Holds(lowered, "adam") || Holds(lowered, "sgd")) return {};
    // Gradient clipping and unscaling run the same generic kernel, and stay.
    if (Holds(lowered, "norm") || Holds(lowered, "non_finite") ||
        (part.phase != Phase::kOptimizer && part.phase != Phase::kUnknown))
      continue;
    kinds.insert(part.name);
    kernels.push_back(&part);
  }
  StepChange change;
  if (kernels.size() < 2) return change;
  // Adam reads four tensors and writes three, SGD with momentum three and two, and plain SGD two and one.
  const double passes = kinds.size() >= 5 ? 7 : (kinds.size() >= 2 ? 5 : 3);
  const double left = passes / (factor::kPassesOfOptimizerKernel * static_cast<double>(kinds.size()));
  absl::flat_hash_map<CallId, Factor> launches;
  for (const WorkPart* part : kernels) {
    // A tensor's own kernel is mostly its fixed time, which goes.
    const double moving =
        1 - std::min(factor::kFixedKernelNs / 2 / static_cast<double>(std::max<Nanos>(part->time, 1)), 1.0);
    change.ScaleWork(
        *part, Factor::Of([&](Case which) { return std::min(left * factor::kOptimizerTraffic[which], 1.0) * moving; }));
    launches[part->op->call] = factor::kHostOfFusedOptimizer;
  }
  change.ScaleLaunches(parts, launches);
  DropGaps(parts, launches, change);
  return change;
}

}  // namespace tracegraph
