#include "analyzer/findings/finding.h"

#include <cmath>

namespace tracegraph {

Edit EditOf(const Finding& finding, Case which) {
  if (which == Case::kExpected || !finding.fix) return finding.fix;
  if (finding.best) return which == Case::kBest ? finding.best : finding.worst;
  // "Twice as fast" is no forecast: the gain may be anything up to the ceiling.
  if (finding.ceiling) return which == Case::kBest ? finding.ceiling : nullptr;
  if (which == Case::kBest) return finding.fix;
  return [fix = finding.fix](const StepGraph& step, Lags& lags) {
    const Lags before = lags;
    fix(step, lags);
    for (size_t i = 0; i < lags.size(); ++i) {
      if (lags[i] != kRemovedEdge && lags[i] < before[i])
        lags[i] += std::llround(factor::kLeftOfACeiling * static_cast<double>(before[i] - lags[i]));
    }
  };
}

}  // namespace tracegraph
