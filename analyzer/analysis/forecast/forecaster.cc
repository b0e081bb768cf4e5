#include "analyzer/analysis/forecast/forecaster.h"

#include <algorithm>
#include <ranges>

#include "analyzer/base/format.h"

namespace tracegraph {

const FixKind& KindOf(Fix fix) {
  static constexpr auto kKinds = std::to_array<FixKind>({
      {ToBf16, "fp32 and TF32 products run in 16 bits, as under autocast, which changes numerics",
       "no GEMM, convolution or attention runs in fp32 or TF32 on a GPU with tensor cores"},
      {ToTf32, "fp32 GEMMs and convolutions run in TF32, which changes numerics",
       "no GEMM or convolution runs in plain fp32 on a GPU that has TF32"},
      {FuseAttention, "attention is one kernel, whose scores never reach memory",
       "no softmax runs between two batched GEMMs, so any attention is fused already"},
      {Compile,
       "neighbouring memory-bound kernels are fused, and launches cost the host less; compiling is not counted",
       "no eager PyTorch kernels are left to fuse"},
      {UseGraphs,
       "the step's launches are one CUDA graph, though the loss and the optimizer may stay eager; syncs and stalls "
       "stay",
       "the step has at most one launch outside a CUDA graph"},
      {FuseOptimizer, "the optimizer reads and writes each tensor once", "no optimizer ran as separate kernels"},
      {Prefetch, "enough workers load ahead of the step",
       "the step spends no time in a data loader, nor stalls before an upload"},
      {PinCopies, "pageable memcpys use pinned memory, and the host does not wait for them",
       "no memcpy is known to use pageable memory"},
      {DropSyncs, "the host never waits for the GPU within the step", "the host does not wait for the GPU"},
      {UseStreams,
       "neighbouring kernels that leave SMs empty do not depend on each other, and uploads overlap with compute",
       "no two neighbouring kernels are known to leave SMs empty, and no pinned upload shares their stream"},
  });
  static_assert(kKinds.size() == schema::kNamesOf<Fix>.size());
  return kKinds[static_cast<size_t>(fix)];
}

std::string LargestLimit(const StepLimits& limits) {
  return limits.empty() ? "" : std::ranges::max_element(limits, {}, &StepLimits::value_type::second)->first;
}

const StepParts& Forecaster::PartsOf(const StepGraph& step) const {
  return parts_.try_emplace(&step, analysis_, step).first->second;
}

const StepChange& Forecaster::ChangeOf(const StepGraph& step, FixModel model) const {
  const auto [entry, added] = changes_.try_emplace({&step, reinterpret_cast<uintptr_t>(model)});
  if (added) entry->second = model(PartsOf(step));
  return entry->second;
}

bool Forecaster::Applies(FixModel model) const {
  return std::ranges::any_of(analysis_.model()->ranks() | std::views::join,
                             [&](const StepGraph& step) { return !ChangeOf(step, model).empty(); });
}

bool Forecaster::LacksPeaks(FixModel model) const {
  return std::ranges::any_of(analysis_.model()->ranks() | std::views::join,
                             [&](const StepGraph& step) { return ChangeOf(step, model).lacks_peaks; });
}

Edit Forecaster::EditOf(FixModel model, Case which) const {
  return [this, model, which](const StepGraph& step, Lags& lags) { ChangeOf(step, model).Apply(step, which, lags); };
}

std::vector<Edit> Forecaster::EditsOf(std::span<const Fix> fixes, Case which) const {
  std::vector<Edit> edits;
  for (const Fix fix : fixes) {
    // bf16 leaves nothing in fp32 for TF32 to change.
    if (fix != Fix::kTf32 || std::ranges::count(fixes, Fix::kBf16) == 0)
      edits.push_back(EditOf(KindOf(fix).model, which));
  }
  return edits;
}

Producer Forecaster::Floor(bool more_workers) const {
  std::optional<Producer>& floor = floors_[more_workers ? 1 : 0];
  if (floor) return *floor;
  Producer all;
  for (const StepGraph& step : analysis_.model()->slowest()) {
    const StepParts& parts = PartsOf(step);
    const Producer own = std::ranges::max({BusiestThread(parts), more_workers ? Producer() : LoaderWorkers(parts)}, {},
                                          &Producer::busy_ns);
    all = {all.busy_ns + own.busy_ns, own.busy_ns > 0 ? own.path : all.path};
  }
  return floor.emplace(all);
}

Nanos Forecaster::TimeWith(std::span<const Fix> fixes, Case which) const {
  return std::max(analysis_.model()->After(EditsOf(fixes, which), NewOverlap::kNone, /*with_path=*/false).wall_ns,
                  Floor(std::ranges::count(fixes, Fix::kPrefetch) > 0).busy_ns);
}

std::string Forecaster::HeadingOf(const StepGraph& step, const Edge& edge) const {
  if (edge.cause == Cause::kOtherRank) return "waiting for another rank";
  if (edge.cause == Cause::kWork) {
    const DeviceOp& op = step.trace().ops[edge.op];
    if (op.kind != OpKind::kKernel)
      return op.kind == OpKind::kGraph ? "the work inside CUDA graphs" : "memcpys and memsets";
    const schema::KernelClass kernel_class = analysis_.WorkOf(*step.scope).Of(edge.op).kernel_class;
    return kernel_class == schema::KernelClass::kOther ? "the program's own kernels"
                                                       : std::string(schema::NameOf(kernel_class)) + " kernels";
  }
  if (edge.cause == Cause::kUnrecorded) return "time that the trace does not explain";
  if (!edge.OnHost()) return "the gaps between kernels";
  const HostRole role = PartsOf(step).host[static_cast<size_t>(&edge - step.graph.edges.data())].role;
  if (role == HostRole::kLoading && PartsOf(step).has_loader) return "data loading";
  return role == HostRole::kLaunching ? "the host's launching of kernels" : "other code on the host";
}

void Forecaster::AddLimits(const Outcome& outcome, const Producer& floor, double weight, StepLimits& limits) const {
  if (floor.busy_ns > outcome.wall_ns) {
    limits[floor.path ? "the background thread that runs " + Quote(Shorten(analysis_.paths().Name(floor.path), 60))
                      : "data loading"] += weight * static_cast<double>(floor.busy_ns);
    return;
  }
  // The GPU's work counts as one against the host's, and then its largest class is named.
  StepLimits on_gpu;
  double gpu_time = 0;
  for (const auto& [step, edge, length] : outcome.path) {
    (edge->cause == Cause::kWork ? on_gpu : limits)[HeadingOf(*step, *edge)] += weight * static_cast<double>(length);
    gpu_time += edge->cause == Cause::kWork ? weight * static_cast<double>(length) : 0;
  }
  if (!on_gpu.empty()) limits[LargestLimit(on_gpu)] += gpu_time;
}

}  // namespace tracegraph
