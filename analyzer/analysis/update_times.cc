#include "analyzer/analysis/update_times.h"

#include <algorithm>
#include <vector>

#include "analyzer/trace/stats.h"

namespace tracegraph {

bool IsSteady(const UpdateList& list, const Update& update) {
  return update.state ==
         (list.basis == UpdateBasis::kCapture ? schema::UpdateState::kClean : schema::UpdateState::kCaptured);
}

Nanos ComparableTime(const UpdateList& list, const Update& update) {
  return (list.basis == UpdateBasis::kCapture ? update.host : update.window.value_or(update.host)).length();
}

std::optional<int64_t> ProbedNumber(const Trace& trace) {
  if (!trace.probed || !trace.capture) return std::nullopt;
  // A program that is killed may leave the update itself unrecorded, though not the one before it.
  std::optional<int64_t> number;
  const Nanos end = trace.probed->time.end;
  for (const LoggedUpdate& update : trace.capture->updates) {
    if (update.host.start <= end)
      number = std::max(number.value_or(0), update.number + (update.host.end < trace.probed->time.start ? 1 : 0));
  }
  return number;
}

std::span<const Update> FullyRecorded(const UpdateList& list) {
  const auto whole = [](const Update& update) {
    return update.window && update.state == schema::UpdateState::kCaptured;
  };
  const auto first = std::ranges::find_if(list.updates, whole);
  return {first, std::find_if_not(first, list.updates.end(), whole)};
}

Nanos LowerMedian(std::vector<Nanos> times) {
  const auto middle = times.begin() + ((std::ssize(times) - 1) / 2);
  std::ranges::nth_element(times, middle);
  return *middle;
}

std::optional<UpdateSample> SampleUpdates(const UpdateList& list) {
  const bool host_only = list.basis == UpdateBasis::kCapture;
  std::vector<Nanos> times;
  Stats stats;
  for (const Update& update : list.updates) {
    if (IsSteady(list, update)) stats.Add(times.emplace_back(ComparableTime(list, update)));
  }
  if (times.empty() || list.mode == schema::Mode::kWhole) return std::nullopt;
  std::ranges::sort(times);
  return UpdateSample{stats.count,
                      host_only,
                      times.front(),
                      times[(times.size() - 1) / 2],
                      stats.mean().value_or(0),
                      times.back(),
                      times[times.size() * 9 / 10]};
}

}  // namespace tracegraph
