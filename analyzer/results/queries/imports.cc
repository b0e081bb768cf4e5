// The kinds `frames` and `nsight`, for what only other tools' traces hold.
#include "analyzer/analysis/frames.h"
#include "analyzer/analysis/range_match.h"
#include "analyzer/results/queries/queries.h"

namespace tracegraph {

QueryTable FramesTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Selection& selection = analysis.selection();
  std::vector<FrameGroup> rows = GroupFrames(selection);
  const bool none = rows.empty();
  std::erase_if(rows, [&selector](const FrameGroup& row) { return !selector.PicksName(row.name); });
  QueryTable table = TableOf(std::move(rows))
                         .Add("name", kShown, &FrameGroup::name)
                         .Add("count", kShownSum, [](const FrameGroup& row) { return row.time.count; })
                         .Add("total_ns", kShown, [](const FrameGroup& row) { return row.time.total; })
                         .Add("self_ns", kShownSum, &FrameGroup::self_ns)
                         .SortedBy("self_ns");
  if (none) table.gaps.Add(gap::kNoFrames, "no Python frames recorded");
  return table;
}

QueryTable NsightTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Selection& selection = analysis.selection();
  const std::optional<std::vector<RangeMatch>> matches = MatchRanges(selection);
  std::vector<RangeMatch> rows = matches.value_or(std::vector<RangeMatch>());
  std::erase_if(rows, [&selector](const RangeMatch& row) { return !selector.PicksName(row.name); });
  const auto found_in = [](const RangeMatch& row) {
    if (!row.in_trace) return "reports";
    return row.in_reports ? "both" : "trace";
  };
  QueryTable table =
      TableOf(std::move(rows))
          .Add("name", kShown, &RangeMatch::name)
          .Add("found_in", kShown, found_in)
          .Add("count", kShownSum,
               [](const RangeMatch& row) { return row.in_trace ? Json(row.in_trace->count) : Json(); })
          .Add("total_ns", kShown,
               [](const RangeMatch& row) { return row.in_trace ? Json(row.in_trace->total) : Json(); })
          .Add("nsight_count", kShownSum,
               [](const RangeMatch& row) { return row.in_reports ? Json(row.in_reports->time.count) : Json(); })
          .Add("nsight_total_ns", kShown,
               [](const RangeMatch& row) { return row.in_reports ? Json(row.in_reports->time.total) : Json(); })
          .Add("projected_ns", kShown,
               [](const RangeMatch& row) { return row.in_reports ? OrNull(row.in_reports->projected_ns) : Json(); })
          .SortedBy("found_in");
  if (!matches) table.gaps.Add(gap::kNoReports, "there are no Nsight reports beside this trace");
  return table;
}

}  // namespace tracegraph
