// The optimizer runs a kernel for each step of its arithmetic, and so passes over the parameters many times.
#include <spdlog/fmt/fmt.h>

#include "analyzer/base/format.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

Findings FindUnfusedOptimizer(const RuleInput& c) {
  const Changed changed = ChangedBy(c, FuseOptimizer);
  if (changed.kernels == 0) return {};
  return {WithForecast(c, FuseOptimizer,
                       {.code = "unfused_optimizer",
                        .path = changed.path,
                        .message = fmt::format("The optimizer is not fused: it runs {} ({})",
                                               Counted(changed.kernels, "kernel"), FormatDuration(changed.time)),
                        .advice = "Pass fused=True to the optimizer, or foreach=True where it has no fused form",
                        .query = {.kind = "kernel-runs", .select = "optimizer"},
                        .evidence = {{"kernels", changed.kernels}, {"kernel_ns", changed.time}},
                        .assumes = KindOf(Fix::kFusedOptimizer).assumes,
                        .owned_ns = changed.critical_ns})};
}

}  // namespace

Rule UnfusedOptimizerRule() {
  return {.find = FindUnfusedOptimizer,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches, Evidence::kDeviceWork}};
}

}  // namespace tracegraph
