#include "analyzer/trace/rank_profile.h"

namespace tracegraph {

Nanos RankProfile::WallTime() const {
  std::vector<Interval> windows;
  for (const Step& step : chosen()) windows.push_back(step.window.value_or(step.host));
  return IntervalSet(std::move(windows)).length();
}

}  // namespace tracegraph
