#include "analyzer/analysis/range_match.h"

#include <algorithm>
#include <map>

#include "schema/range_names.h"

namespace tracegraph {

std::optional<std::vector<RangeMatch>> MatchRanges(const Selection& selection) {
  const auto with_reports = std::ranges::find_if(selection.run->traces, &Trace::reported_beside);
  if (with_reports == selection.run->traces.end()) return std::nullopt;
  std::map<std::string, RangeMatch> by_name;
  for (const auto& [name, range] : with_reports->reported.ranges) by_name[name].in_reports = range;
  for (const Scope& scope : selection.scopes) {
    const Trace& trace = scope.trace();
    for (const Span& span : trace.spans) {
      const std::string_view name = schema::SplitOperatorText(trace.names[span.name]).name;
      std::optional<Stats>& stats = by_name[schema::WithDomain(trace.names[span.domain], name)].in_trace;
      (stats ? *stats : stats.emplace()).Add(span.time.length());
    }
  }
  std::vector<RangeMatch> matches;
  for (auto& [name, match] : by_name) {
    match.name = name;
    matches.push_back(std::move(match));
  }
  return matches;
}

}  // namespace tracegraph
