// The operator that loses most time on the critical path against its roofline.
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analyzer/base/format.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

constexpr double kFarBelow = 0.3;        // Under half of what good kernels reach.
constexpr Nanos kShortestCall = 20'000;  // A shorter call is bound by latency, which no roofline has.
constexpr Factor kReached{0.85, 0.5, 0};

bool IsMeasured(const OperatorWork* op) { return op != nullptr && op->kernel_ns >= kShortestCall && op->Efficiency(); }

// "[8, 16] and [16, 4]"
std::string MainShapes(std::vector<Shape> shapes) {
  std::erase_if(shapes, [](const Shape& shape) { return shape.empty(); });
  std::ranges::stable_sort(shapes, {}, [](const Shape& shape) { return shape.size() < 2; });
  if (shapes.empty()) return "scalars";
  return ShapeText(shapes[0]) +
         (shapes.size() > 1 && shapes[1].size() > 1 && shapes[1] != shapes[0] ? " and " + ShapeText(shapes[1]) : "");
}

Findings FindBelowRoofline(const RuleInput& c) {
  struct Loss {
    const OperatorWork* example = nullptr;
    Nanos time = 0;
    double floor = 0;
  };
  std::map<std::pair<std::string_view, std::vector<Shape>>, Loss> losses;
  for (const StepGraph& step : c.model().slowest()) {
    absl::flat_hash_set<const DeviceOp*> explained;
    for (const FixModel model : {AlignGemms, FuseAttention}) {
      for (const WorkPart* part : c.analysis.forecaster().ChangeOf(step, model).changed) explained.insert(part->op);
    }
    const ScopeWork& work = c.analysis.WorkOf(*step.scope);
    for (const auto& [edge, length] : step.measured.critical_path) {
      const OperatorWork* op = edge->cause == Cause::kWork ? work.OwnerOf(edge->op) : nullptr;
      if (!IsMeasured(op) || explained.contains(&step.trace().ops[edge->op])) continue;
      Loss& loss = losses.try_emplace({op->name, ShapesOf(*op->operands)}, Loss{op}).first->second;
      loss.time += length;
      loss.floor += op->Efficiency().value_or(1) * static_cast<double>(length);
    }
  }
  std::erase_if(losses, [](const auto& entry) {
    return entry.second.floor >= kFarBelow * static_cast<double>(entry.second.time);
  });
  if (losses.empty()) return {};
  const auto& [key, loss] = *std::ranges::max_element(
      losses, {}, [](const auto& entry) { return static_cast<double>(entry.second.time) - entry.second.floor; });
  const auto edit = [&analysis = c.analysis, key](Case which) -> Edit {
    return [&analysis, key, which](const StepGraph& step, Lags& lags) {
      for (const WorkPart& part : analysis.forecaster().PartsOf(step).work) {
        if (IsMeasured(part.owner) && part.owner->name == key.first && ShapesOf(*part.owner->operands) == key.second &&
            kReached[which] > 0)
          Scale(lags[part.edge], std::clamp(part.owner->Efficiency().value_or(1) / kReached[which],
                                            which == Case::kBest ? 0 : kReached[which], 1.0));
      }
    };
  };
  const bool by_memory = loss.example->roof.value_or(Roof()).bound == Bound::kMemory;
  const double efficiency = loss.floor / static_cast<double>(loss.time);
  return {{.code = "below_roofline",
           .subject = std::string(key.first),
           .path = loss.example->path,
           .message = fmt::format("{} of {} reaches {} of the GPU's {}, and takes {}", Quote(key.first),
                                  MainShapes(key.second), FormatPercent(efficiency, 1),
                                  by_memory ? "bandwidth" : "peak FLOPs", ShareOfStep(c, loss.time)),
           .advice = by_memory
                         ? "Check that its tensors are contiguous and in the layout that it wants, or use another "
                           "kernel for this shape"
                         : "Try larger or rounder sizes, another layout (channels_last), or the library's autotuning",
           .query = {.kind = "roofline", .select = std::string(key.first)},
           .evidence = {{"efficiency", std::round(1000 * efficiency) / 1000}, {"critical_ns", loss.time}},
           .assumes = "it reaches half of its roofline, or runs twice as fast if that is less",
           .fix = edit(Case::kExpected),
           .best = edit(Case::kBest),
           .worst = edit(Case::kWorst)}};
}

}  // namespace

Rule BelowRooflineRule() {
  return {.find = FindBelowRoofline,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches, Evidence::kDeviceWork}};
}

}  // namespace tracegraph
