// The loss became NaN or infinite, in any step of the job.

#include <algorithm>

#include "analyzer/findings/rule.h"
#include "schema/snap.h"

namespace tracegraph {
namespace {

Findings FindNonFiniteLoss(const RankInput& c) {
  const std::optional<NonFiniteLoss>& loss = c.trace().incidents.non_finite_loss;
  if (!loss) return {};
  const int64_t probed = c.scope().steps().back().number;
  const bool probed_after = c.trace().probed && probed >= loss->step - 1;
  Finding finding{
      .code = "non_finite_loss",
      .source = c.SourceOf(loss->stack),
      .message = fmt::format("The loss was first {} in step {}", loss->is_nan ? "NaN" : "infinite", loss->step),
      .advice = fmt::format(
          "Check that step's batch and learning rate. {}For the operator that makes the first one, run "
          "again from the same seed with --torch --step {}, which probes step {}",
          probed_after
              ? ""
              : fmt::format("If the job went on, a later step's tensors and gradients are in the subfolder {}N. ",
                            schema::kNanFolder),
          std::max<int64_t>(loss->step - 1, 1), std::max<int64_t>(loss->step, 2)),
      .query = {.kind = probed_after ? "tensors" : "updates", .sort = probed_after ? "nans" : ""},
      .evidence = {{"step", loss->step}, {"value", std::string(loss->is_nan ? "nan" : "inf")}},
      .weight = -static_cast<double>(loss->step)};
  return {finding};
}

}  // namespace

Rule NonFiniteLossRule() { return {.find = FindNonFiniteLoss, .category = Category::kFault, .basis = Basis::kEvents}; }

}  // namespace tracegraph
