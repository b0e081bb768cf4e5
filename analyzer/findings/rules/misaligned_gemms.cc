// GEMMs whose sizes keep tensor cores from loading 16 bytes at a time.
#include <spdlog/fmt/fmt.h>

#include "analyzer/base/format.h"
#include "analyzer/findings/rule.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

Findings FindMisalignedGemms(const RuleInput& c) {
  const Changed changed = ChangedBy(c, AlignGemms);
  if (changed.kernels == 0) return {};
  const OperatorWork* op = changed.longest->owner;
  const bool has_shapes = op != nullptr && op->cost;
  const size_t first = has_shapes ? FormulaOf(op->name).value_or(Formula()).first : 0;
  const std::string example = has_shapes ? fmt::format("{} by {}", ShapeText((*op->operands)[first].shape),
                                                       ShapeText((*op->operands)[first + 1].shape))
                                         : Quote(schema::ShortKernelName(changed.longest->name));
  return {WithForecast(
      c, AlignGemms,
      {.code = "misaligned_gemm",
       .path = changed.path,
       .message = fmt::format("GEMMs with misaligned sizes take {}, such as {}", ShareOfStep(c, changed.time), example),
       .advice = "Pad those sizes, such as a vocabulary or a sequence's length, to a multiple of 8, or better of 64",
       .query = {.kind = has_shapes ? "roofline" : "kernels", .select = has_shapes ? "gemm" : "align"},
       .evidence = {{"kernels", changed.kernels}, {"kernel_ns", changed.time}},
       .assumes = "they reach the share of their roofline that aligned GEMMs do",
       .owned_ns = changed.critical_ns})};
}

}  // namespace

Rule MisalignedGemmsRule() {
  return {.find = FindMisalignedGemms,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches, Evidence::kDeviceWork}};
}

}  // namespace tracegraph
