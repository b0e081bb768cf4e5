// The chosen step is still part of the warm-up.

#include "analyzer/findings/rule.h"
#include "analyzer/findings/settling.h"

namespace tracegraph {
namespace {

Findings FindWarmUp(const RankInput& c) {
  if (c.rank.list.mode == schema::Mode::kWhole) return {};
  const int64_t number = c.rank.first;
  Finding finding{
      .code = "warm_up", .advice = "Choose a later one with --step or --after", .query = {.kind = "updates"}};
  if (const std::optional<Nanos> settled = SettlesAt(c)) {
    finding.message = fmt::format("Step {} is still in warm-up: it takes {}, and later ones settle at {}", number,
                                  FormatDuration(MeanChosenTime(c.rank)), FormatDuration(*settled));
    finding.evidence = {{"update_ns", MeanChosenTime(c.rank)}, {"settled_ns", *settled}};
    finding.weight = Ratio(MeanChosenTime(c.rank), *settled);
    return {finding};
  }
  // If there are enough later steps to compare with, SettlesAt has already decided.
  const bool first = c.rank.provenance.warmup_steps == 0 && number == 1;
  if (!first || c.rank.list.basis != StepBasis::kCapture || std::ssize(c.rank.list.steps) > 2 * kFewestToCompare)
    return {};
  finding.message = "This is the program's first step, which usually includes one-time work";
  return {finding};
}

}  // namespace

Rule WarmUpRule() { return {.find = FindWarmUp, .category = Category::kWarning, .basis = Basis::kProfile}; }

}  // namespace tracegraph
