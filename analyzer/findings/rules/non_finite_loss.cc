// The loss became NaN or infinite, in any step of the job.

#include <algorithm>

#include "analyzer/findings/rule.h"
#include "schema/snap.h"

namespace tracegraph {
namespace {

std::string AdviceOnLoss(int64_t step, bool probed_after) {
  std::string advice = "Check that step's batch and learning rate. ";
  if (!probed_after) {
    advice += fmt::format("If the job went on, a later step's tensors and gradients are in the subfolder {}N. ",
                          schema::kNanFolder);
  }
  if (step <= 1) return advice + "The first step cannot be probed, so check the inputs and the initial weights";
  return advice + fmt::format(
                      "For the operator that makes the first one, run again from the same seed with --torch "
                      "--step {}, which probes step {}",
                      step - 1, step);
}

Findings FindNonFiniteLoss(const RankInput& c) {
  const std::optional<NonFiniteLoss>& loss = c.trace().incidents.non_finite_loss;
  if (!loss) return {};
  // The gradients carry it to the other ranks a step later.
  for (const Scope& other : c.analysis.selection().scopes) {
    const std::optional<NonFiniteLoss>& theirs = other.trace().incidents.non_finite_loss;
    if (theirs && theirs->step < loss->step) return {};
  }
  const int64_t probed = c.scope().steps().back().number;
  const bool probed_after = c.trace().probed && probed >= loss->step - 1;
  Finding finding{
      .code = "non_finite_loss",
      .source = c.SourceOf(loss->stack),
      .message = fmt::format("The loss was first {} in step {}", loss->is_nan ? "NaN" : "infinite", loss->step),
      .advice = AdviceOnLoss(loss->step, probed_after),
      .query = {.kind = probed_after ? "tensors" : "updates", .sort = probed_after ? "nans" : ""},
      .evidence = {{"step", loss->step}, {"value", std::string(loss->is_nan ? "nan" : "inf")}},
      .weight = -static_cast<double>(loss->step)};
  return {finding};
}

}  // namespace

Rule NonFiniteLossRule() { return {.find = FindNonFiniteLoss, .category = Category::kFault, .basis = Basis::kEvents}; }

}  // namespace tracegraph
