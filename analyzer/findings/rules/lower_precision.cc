// Matrix products run in fp32 or TF32 on a GPU whose tensor cores are faster at 16 bits.
#include <spdlog/fmt/fmt.h>

#include <cmath>

#include "analyzer/base/format.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

Findings FindLowerPrecision(const RuleInput& c) {
  const Changed changed = ChangedBy(c, ToBf16);
  if (changed.kernels == 0) return {};
  double floor = 0;
  double with_floor = 0;
  for (const StepGraph& step : c.model().slowest()) {
    for (const WorkPart* part : c.analysis.forecaster().ChangeOf(step, ToBf16).changed) {
      const std::optional<double> efficiency = part->owner != nullptr ? part->owner->Efficiency() : std::nullopt;
      floor += efficiency.value_or(0) * static_cast<double>(part->time);
      with_floor += efficiency ? static_cast<double>(part->time) : 0;
    }
  }
  const schema::Precision precision = changed.longest->work->precision;
  const bool has_tf32 =
      precision == schema::Precision::kFp32 && changed.longest->peaks->TimesFp32(schema::Precision::kTf32) > 1;
  const bool known = 2 * with_floor > static_cast<double>(changed.time) && floor <= with_floor;
  const std::string_view name = precision == schema::Precision::kTf32 ? "TF32" : "fp32";
  return {WithForecast(
      c, ToBf16,
      {.code = "lower_precision",
       .path = changed.path,
       .message = fmt::format("Matrix products in {} take {}{}; tensor cores are faster in 16 bits", name,
                              ShareOfStep(c, changed.time),
                              known ? fmt::format(", at {} of their roofline", FormatPercent(floor, with_floor)) : ""),
       .advice = fmt::format("Use bf16 or fp16 (torch.autocast){}. This changes numerics, so check the results",
                             has_tf32 ? ", or at least TF32 (torch.set_float32_matmul_precision('high'))" : ""),
       .query = {.kind = "classes"},
       .evidence = {{"kernels", changed.kernels},
                    {"kernel_ns", changed.time},
                    {"precision", std::string(schema::NameOf(precision))},
                    {"efficiency", known ? Figure(std::round(1000 * floor / with_floor) / 1000) : Figure()}},
       .assumes = KindOf(Fix::kBf16).assumes,
       .owned_ns = changed.time})};
}

}  // namespace

Rule LowerPrecisionRule() {
  return {.find = FindLowerPrecision,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches, Evidence::kDeviceWork}};
}

}  // namespace tracegraph
