// The kinds `frames` and `nsight`, for what only other tools' traces hold.

#include "analyzer/analysis/frames.h"
#include "analyzer/analysis/range_match.h"
#include "analyzer/results/queries/kinds.h"

namespace tracegraph {
void Declare(FieldList<FrameGroup>& f) {
  using Row = FrameGroup;
  f.Add("name", &Row::name, "The function, with its file and line as the profiler wrote them.", kShown);
  f.Add("count", [](const Row& row) { return row.time.count; }, "How often it was called.", kShownSum);
  f.Add("total_ns", [](const Row& row) { return row.time.total; }, kNs, "Its time on the stack.", kShown);
  f.Add("self_ns", &Row::self_ns, kNs, "That time, less the functions that it called.", kShownSum);
}

void Declare(FieldList<RangeMatch>& f) {
  using Row = RangeMatch;
  f.Add("name", &Row::name, "The range's name.", kShown);
  f.Add(
      "found_in", [](const Row& row) { return row.in_trace ? (row.in_reports ? "both" : "trace") : "reports"; },
      "Which side has it: `trace`, `reports` or `both`.", kShown);
  f.Add(
      "count", [](const Row& row) { return MemberOf(row.in_trace, &Stats::count); },
      "How often the whole trace has it.", kShownSum);
  f.Add(
      "total_ns", [](const Row& row) { return MemberOf(row.in_trace, &Stats::total); }, kNs,
      "Its host time in the trace.", kShown);
  f.Add(
      "nsight_count",
      [](const Row& row) { return MemberOf(MemberOf(row.in_reports, &RangeTotal::time), &Stats::count); },
      "How often the reports have it.", kShownSum);
  f.Add(
      "nsight_total_ns",
      [](const Row& row) { return MemberOf(MemberOf(row.in_reports, &RangeTotal::time), &Stats::total); }, kNs,
      "Its host time in the reports.", kShown);
  f.Add(
      "projected_ns", [](const Row& row) { return MemberOf(row.in_reports, &RangeTotal::projected_ns); }, kNs,
      "Its time on the GPU, as Nsight Systems projects it.", kShown);
}

namespace {

QueryRows<FrameGroup> ListFrames(const QueryInput& input) {
  QueryRows<FrameGroup> table{GroupFrames(input.selection()), "self_ns"};
  if (table.rows.empty()) table.gaps.Add(gap::kNoFrames, "no Python frames recorded");
  std::erase_if(table.rows, [&input](const FrameGroup& row) { return !input.selector.PicksName(row.name); });
  return table;
}

QueryRows<RangeMatch> ListRangeMatches(const QueryInput& input) {
  const std::optional<std::vector<RangeMatch>> matches = MatchRanges(input.selection());
  QueryRows<RangeMatch> table{matches.value_or(std::vector<RangeMatch>()), "found_in"};
  if (!matches) table.gaps.Add(gap::kNoReports, "there are no Nsight reports beside this trace");
  std::erase_if(table.rows, [&input](const RangeMatch& row) { return !input.selector.PicksName(row.name); });
  return table;
}

}  // namespace

QueryKind FramesKind() { return MakeKind("frames", "a Python function", ListFrames); }

QueryKind NsightKind() {
  return MakeKind("nsight", "a range name, in the trace or in the reports of --nsight-dir", ListRangeMatches);
}

}  // namespace tracegraph
