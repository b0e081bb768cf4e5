#include "analyzer/analysis/update_times.h"

#include <algorithm>
#include <vector>

#include "analyzer/trace/stats.h"

namespace tracegraph {

std::optional<UpdateSample> SampleUpdates(const UpdateList& list) {
  const bool host_only = list.basis == UpdateBasis::kCapture;
  const schema::UpdateState wanted = host_only ? schema::UpdateState::kClean : schema::UpdateState::kCaptured;
  std::vector<Nanos> times;
  Stats stats;
  for (const Update& update : list.updates) {
    if (update.state != wanted) continue;
    times.push_back((host_only ? update.host : update.window.value_or(update.host)).length());
    stats.Add(times.back());
  }
  if (times.empty() || list.mode == schema::Mode::kWhole) return std::nullopt;
  std::ranges::sort(times);
  return UpdateSample{stats.count, host_only, times.front(), times[(times.size() - 1) / 2], stats.mean().value_or(0),
                      times.back()};
}

}  // namespace tracegraph
