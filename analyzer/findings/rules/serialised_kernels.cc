// One kernel that leaves most SMs empty runs many times in a row on one stream.
#include <spdlog/fmt/fmt.h>

#include "analyzer/base/format.h"
#include "analyzer/findings/rule.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

Findings FindSerialisedKernels(const RuleInput& c) {
  const Changed changed = ChangedBy(c, OverlapRepeatedKernels);
  if (changed.kernels == 0) return {};
  const std::string name(schema::ShortKernelName(changed.longest->name));
  return {WithForecast(
      c, OverlapRepeatedKernels,
      {.code = "serialised_kernels",
       .path = changed.path,
       .message = fmt::format("{} that leave most of the {} SMs empty run one after another, such as {}",
                              Counted(changed.kernels, "kernel"), changed.longest->peaks->multiprocessors, Quote(name)),
       .advice =
           "If they do not depend on each other, launch them on several streams, or as one kernel with a larger grid",
       .query = {.kind = "kernels", .select = name},
       .evidence = {{"kernels", changed.kernels}, {"kernel_ns", changed.time}},
       .assumes = "they do not depend on each other, and run side by side"})};
}

}  // namespace

Rule SerialisedKernelsRule() {
  return {.find = FindSerialisedKernels,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches, Evidence::kDeviceWork}};
}

}  // namespace tracegraph
