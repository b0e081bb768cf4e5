// The chosen step is far from the mean, which sets throughput.
#include <cmath>

#include "analyzer/findings/rule.h"
#include "analyzer/findings/settling.h"

namespace tracegraph {
namespace {

constexpr double kFarFromTheMean = 0.15;  // Relative to the mean. Steady steps vary by less.

Findings FindUnrepresentativeStep(const RankInput& c) {
  const std::optional<StepSample> sample = SampleSteps(c.rank.list);
  if (!sample || sample->count < kFewestToCompare || SettlesAt(c) || c.rank.chosen().front().work.serves() ||
      !c.rank.list.blocks.empty())
    return {};
  // The capture slows a step, so being slower than the clean steps is distortion, which has its own warning.
  const Nanos time = sample->host_only ? std::min(MeanChosenTime(c.rank), sample->median) : MeanChosenTime(c.rank);
  if (std::abs(Ratio(time, sample->mean) - 1) <= kFarFromTheMean) return {};
  return {
      {.code = "unrepresentative_update",
       .message = fmt::format("{} takes {}, but steps average {} (from {} to {})",
                              time == MeanChosenTime(c.rank) ? "The step" : "A typical step", FormatDuration(time),
                              FormatDuration(sample->mean), FormatDuration(sample->min), FormatDuration(sample->max)),
       .advice = "The tables describe this step alone. Look at a run of them with --steps, or at a slow one with "
                 "--step",
       .query = {.kind = "updates"},
       .evidence = {{"update_ns", MeanChosenTime(c.rank)}, {"mean_ns", sample->mean}, {"median_ns", sample->median}},
       .weight = std::abs(Ratio(time, sample->mean) - 1)}};
}

}  // namespace

Rule UnrepresentativeStepRule() {
  return {.find = FindUnrepresentativeStep,
          .category = Category::kWarning,
          .basis = Basis::kProfile,
          .needs = {Evidence::kUpdateTimes}};
}

}  // namespace tracegraph
