// Finds time between the end of one step and the start of the next on the slowest rank, which is in no window. Where
// one step runs up to the next, as with `--between`, that time is inside the window, and host_stalls.cc finds it.

#include "analyzer/analysis/step_times.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

Findings FindTimeBetweenSteps(const RuleInput& c) {
  const StepList& list = c.slowest().list();
  if (schema::IsChained(list.mode)) return {};
  const std::span<const Step> chosen = c.slowest().steps();
  // For steps whose GPU work was not recorded, assume that it outlasts the CPU by as much as in the chosen step.
  const Nanos tail = chosen.back().window.value_or(chosen.back().host).end - chosen.back().host.end;
  std::vector<Nanos> pauses;
  for (size_t i = 1; i < list.steps.size(); ++i) {
    const Step& before = list.steps[i - 1];
    const Step& after = list.steps[i];
    if (!IsSteady(list, before) || !IsSteady(list, after) || after.number != before.number + 1) continue;
    pauses.push_back(
        std::max<Nanos>(after.host.start - (before.window ? before.window->end : before.host.end + tail), 0));
  }
  const Nanos pause = pauses.empty() ? 0 : LowerMedian(pauses);
  if (pause == 0) return {};
  return {{.code = "between_updates",
           .message = fmt::format("{} pass between one step and the next, outside the window", FormatDuration(pause)),
           .advice = "Select steps with --between to see what runs there, often data loading or logging",
           .query = {.kind = "updates"},
           .evidence = {{"median_ns", pause}, {"pairs", std::ssize(pauses)}},
           .assumes = "each step starts as the one before it ends",
           .outside_ns = pause * std::ssize(chosen)}};
}

}  // namespace

Rule BetweenStepsRule() {
  return {.find = FindTimeBetweenSteps,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kUpdateTimes}};
}

}  // namespace tracegraph
