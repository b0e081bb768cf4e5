// The run's steps grow slower as it goes on.
#include <cmath>

#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

Findings FindDrift(const RuleInput& c) {
  const std::optional<Drift>& drift = c.analysis.patterns().drift;
  if (!drift) return {};
  const Nanos first = std::llround(drift->first_ns);
  const Nanos last = std::llround(drift->last_ns);
  return {
      {.code = "drift",
       .message =
           fmt::format("Steps grow slower over the run, from {} to {}", FormatDuration(first), FormatDuration(last)),
       .advice = "Look for what grows, such as a list of tensors, a graph that is kept or a cache, and for a GPU that "
                 "heats up. Capture an early and a late step, and compare them",
       .query = {.kind = "updates"},
       .evidence = {{"first_ns", first}, {"last_ns", last}},
       .assumes = "every step is as fast as the first ones",
       .cost_ns = std::llround(drift->cost_ns)}};
}

}  // namespace

Rule DriftRule() { return {.find = FindDrift, .category = Category::kSpeed, .basis = Basis::kRun}; }

}  // namespace tracegraph
