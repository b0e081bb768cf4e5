// Time from the end of one update to the start of the next, which no window holds. Where one update runs up to the
// next, as with `--between`, that time is inside the window, and host_stalls.cc finds it.
#include "analyzer/analysis/update_times.h"
#include "analyzer/evidence/findings/finding.h"

namespace tracegraph {

Findings FindTimeBetweenUpdates(const Case& c) {
  const UpdateList& list = c.inquiry.focus().lists.front();
  if (schema::IsChained(list.mode)) return {};
  const std::span<const Update> chosen = c.inquiry.focus().scopes.front().updates();
  // Updates without recorded device work are taken to have as much left at their host's end as the chosen one.
  const Nanos tail = chosen.back().window.value_or(chosen.back().host).end - chosen.back().host.end;
  std::vector<Nanos> pauses;
  for (size_t i = 1; i < list.updates.size(); ++i) {
    const Update& before = list.updates[i - 1];
    const Update& after = list.updates[i];
    if (!IsSteady(list, before) || !IsSteady(list, after) || after.number != before.number + 1) continue;
    pauses.push_back(
        std::max<Nanos>(after.host.start - (before.window ? before.window->end : before.host.end + tail), 0));
  }
  const Nanos pause = pauses.empty() ? 0 : LowerMedian(pauses);
  if (pause == 0) return {};
  return {{.code = "between_updates",
           .message = fmt::format("{} pass between one update and the next, outside the window", FormatDuration(pause)),
           .advice = "Select updates with --between to see what runs there, often data loading or logging",
           .query = c.inquiry.QueryCommand("updates"),
           .evidence = {{"median_ns", pause}, {"pairs", std::ssize(pauses)}},
           .assumes = "each update starts as the one before it ends",
           .outside_ns = pause * std::ssize(chosen)}};
}

}  // namespace tracegraph
