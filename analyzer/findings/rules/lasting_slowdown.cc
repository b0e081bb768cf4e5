// The steps after the capture stay slower than those before it.

#include "analyzer/findings/rule.h"
#include "analyzer/findings/settling.h"

namespace tracegraph {
namespace {

Findings FindLastingSlowdown(const RankInput& c) {
  constexpr double kLeastRatio = 1.1;  // The smallest lasting slowdown that has been reported for CUPTI.
  constexpr int64_t kFewestBefore = 2;
  constexpr int64_t kFewestAfter = 5;
  const Scope& scope = c.scope();
  if (c.rank.list.basis != StepBasis::kCapture || scope.ops().empty()) return {};
  std::vector<Nanos> before;
  std::vector<Nanos> after;
  for (const Step& step : c.rank.list.steps) {
    if (IsSteady(c.rank.list, step)) (step.number < c.rank.first ? before : after).push_back(step.host.length());
  }
  if (std::ssize(before) < kFewestBefore || std::ssize(after) < kFewestAfter) return {};
  std::vector<Interval> work;
  for (const OpId id : scope.ops()) {
    if (scope.trace().ops[id].timed) work.push_back(scope.trace().ops[id].time);
  }
  // Early steps are also fast on the CPU while it runs ahead of the GPU, until the launch queue fills. So later steps
  // must be slower than the GPU time too.
  const Nanos gpu_time = IntervalSet(std::move(work)).length() / c.rank.count;
  const Nanos slowest_before = std::ranges::max(before);
  const auto as_quick = std::ranges::count_if(after, [&](Nanos time) { return time <= slowest_before; });
  const Nanos median_before = LowerMedian(before);
  const Nanos median_after = LowerMedian(after);
  if (Ratio(median_after, std::max(slowest_before, gpu_time)) <= kLeastRatio ||
      Ratio(as_quick, std::ssize(after)) > kFewExceptions)
    return {};
  return {{.code = "lasting_slowdown",
           .message = fmt::format("Steps took {} on the host before the capture, and take {} after it",
                                  FormatDuration(median_before), FormatDuration(median_after)),
           .advice = "CUPTI can keep slowing launches once it has traced them, which also hides how much the capture "
                     "was slowed. Try --finalize. If the change does not move with --step, it is the program's own",
           .query = {.kind = "updates"},
           .evidence = {{"before_ns", median_before}, {"after_ns", median_after}},
           .weight = Ratio(median_after, median_before)}};
}

}  // namespace

Rule LastingSlowdownRule() {
  return {.find = FindLastingSlowdown, .category = Category::kWarning, .basis = Basis::kEvents};
}

}  // namespace tracegraph
