// Replays the chosen steps with the fixes that people try.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "analyzer/analysis/forecast/models.h"
#include "analyzer/analysis/forecast/producers.h"

namespace tracegraph {

enum class Fix : uint8_t {
  kBf16,
  kTf32,
  kFlashAttention,
  kCompile,
  kCudaGraphs,
  kFusedOptimizer,
  kPrefetch,
  kPinnedMemory,
  kNoSyncs,
  kStreams
};
constexpr auto EnumNames(Fix /*tag*/) {
  return schema::Names("bf16", "tf32", "flash-attention", "compile", "cuda-graphs", "fused-optimizer", "prefetch",
                       "pinned-memory", "no-syncs", "streams");
}

struct FixKind {
  FixModel model;
  std::string_view assumes;
  std::string_view why_nothing;  // Where the model finds nothing to change.
};
const FixKind& KindOf(Fix fix);

// The critical path, summed under a few plain headings such as "gemm kernels" and "data loading".
using StepLimits = std::map<std::string, double>;
std::string LargestLimit(const StepLimits& limits);

// It caches what it works out, so only one thread may use it at a time.
class Forecaster {
 public:
  // The analysis must have a model.
  explicit Forecaster(const Analysis& analysis) : analysis_(analysis) {}

  const StepParts& PartsOf(const StepGraph& step) const;
  const StepChange& ChangeOf(const StepGraph& step, FixModel model) const;
  // Whether it changes any step on any rank, and whether it would but for an unknown GPU.
  bool Applies(FixModel model) const;
  bool LacksPeaks(FixModel model) const;

  Edit EditOf(FixModel model, Case which) const;
  std::vector<Edit> EditsOf(std::span<const Fix> fixes, Case which) const;

  // The producer that allows the least, summed over the steps. With `more_workers`, a loader's own do not count.
  Producer Floor(bool more_workers) const;

  // The steps' time with the fixes, which is never below the floor.
  Nanos TimeWith(std::span<const Fix> fixes, Case which) const;

  // Adds `weight` times the outcome's critical path. If the floor is longer, that is all of it.
  void AddLimits(const Outcome& outcome, const Producer& floor, double weight, StepLimits& limits) const;

 private:
  std::string HeadingOf(const StepGraph& step, const Edge& edge) const;

  const Analysis& analysis_;
  mutable std::map<const StepGraph*, StepParts> parts_;
  mutable std::map<std::pair<const StepGraph*, uintptr_t>, StepChange> changes_;
  mutable std::array<std::optional<Producer>, 2> floors_;
};

}  // namespace tracegraph
