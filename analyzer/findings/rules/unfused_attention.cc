// Attention is computed as two products with a softmax between them, so its scores pass through memory.
#include <spdlog/fmt/fmt.h>

#include "analyzer/base/format.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

Findings FindUnfusedAttention(const RuleInput& c) {
  const Changed changed = ChangedBy(c, FuseAttention);
  if (changed.kernels == 0) return {};
  return {WithForecast(
      c, FuseAttention,
      {.code = "unfused_attention",
       .path = changed.path,
       .message = fmt::format("Attention is not fused: its {} take {}", Counted(changed.kernels, "kernel"),
                              ShareOfStep(c, changed.time)),
       .advice = "Use torch.nn.functional.scaled_dot_product_attention or FlashAttention. Its flash kernel needs bf16 "
                 "or fp16",
       .query = {.kind = "kernel-runs", .sort = "duration_ns"},
       .evidence = {{"softmaxes", changed.groups}, {"kernels", changed.kernels}, {"kernel_ns", changed.time}},
       .assumes = KindOf(Fix::kFlashAttention).assumes,
       .owned_ns = changed.critical_ns})};
}

}  // namespace

Rule UnfusedAttentionRule() {
  return {.find = FindUnfusedAttention,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches, Evidence::kDeviceWork}};
}

}  // namespace tracegraph
