// A step had not ended long after it should have.

#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "analyzer/findings/locate.h"
#include "analyzer/findings/rule.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

struct StuckRank {
  int64_t rank = 0;
  const StuckStep* stuck = nullptr;
  std::optional<SourceLine> source;
  std::string place;
};

StuckRank DescribeStuck(const RuleInput& c, const Scope& scope, const StuckStep& stuck) {
  StuckRank rank{scope.trace().rank, &stuck};
  const auto own = std::ranges::find(stuck.threads, stuck.tid, &StuckThread::tid);
  if (own != stuck.threads.end()) {
    rank.source = SourceOfStack(c.analysis, scope, own->stack);
    if (!own->ranges.empty()) rank.place = " in " + Quote(absl::StrJoin(own->ranges, "/"));
    if (rank.source) rank.place += fmt::format(" at {}{}", SourceText(*rank.source), WordsForState(own->state));
  }
  if (rank.place.empty()) rank.place = " outside any range";
  if (!stuck.collective.empty()) {
    rank.place += ", and its last collective is " + schema::Printable(Shorten(stuck.collective, 60)) +
                  (stuck.sequence ? fmt::format(" #{}", *stuck.sequence) : "");
  }
  return rank;
}

Findings FindStuckStep(const RuleInput& c) {
  std::vector<StuckRank> ranks;
  std::map<std::string, int64_t> at_place;
  for (const Scope& scope : c.analysis.selection().scopes) {
    if (const std::optional<StuckStep>& stuck = scope.trace().incidents.stuck)
      ++at_place[ranks.emplace_back(DescribeStuck(c, scope, *stuck)).place];
  }
  if (ranks.empty()) return {};
  // The others wait for the rank that is furthest behind, or else for the one that is somewhere else.
  std::ranges::stable_sort(ranks, {}, [&at_place](const StuckRank& each) {
    return std::tuple(each.stuck->step, each.stuck->sequence, at_place[each.place]);
  });
  const StuckRank& first = ranks.front();
  const StuckStep& stuck = *first.stuck;
  Finding finding{
      .code = "stuck_step",
      .source = first.source,
      .message = fmt::format("Step {} had not ended after {}{}. {} is{}", stuck.step, FormatDuration(stuck.duration_ns),
                             stuck.typical_ns > 0 ? "; the usual is " + FormatDuration(stuck.typical_ns) : "",
                             ranks.size() > 1 ? fmt::format("Rank {}", first.rank) : "Its thread", first.place),
      .advice =
          ranks.size() > 1
              ? "Start with the rank that is named first. Every rank must make the same collectives in the same order"
              : "Look at what that thread waits for, and at the other threads. A server may just have no requests",
      .query = {.kind = "stuck"},
      .evidence = {{"step", stuck.step}, {"duration_ns", stuck.duration_ns}, {"rank", first.rank}}};
  const auto other = std::ranges::find_if(ranks, [&first](const StuckRank& each) { return each.place != first.place; });
  if (other != ranks.end()) {
    const int64_t more = at_place[other->place] - 1;
    finding.message += fmt::format(". Rank {}{} is{}", other->rank,
                                   more > 0 ? fmt::format(", like {} more,", more) : "", other->place);
  } else if (ranks.size() > 1) {
    finding.message += fmt::format(", and so are the other {}", Counted(std::ssize(ranks) - 1, "rank"));
  }
  return {finding};
}

}  // namespace

Rule StuckStepRule() { return {.find = FindStuckStep, .category = Category::kFault, .basis = Basis::kEvents}; }

}  // namespace tracegraph
