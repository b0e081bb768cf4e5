// The rank that the others wait for.
#include <map>

#include "analyzer/analysis/ranks/facts.h"
#include "analyzer/analysis/ranks/straggler.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

constexpr Nanos kMainCauseOneIn = 3;  // A cause below 1/N of the lateness is not called the main one.

std::string Doing(const Straggler& late) {
  const Excess* top = late.excesses.empty() ? nullptr : &late.excesses.front();
  const Nanos excess = top != nullptr ? top->own - top->peers : 0;
  if (late.unexplained > excess)
    return fmt::format(". It starts {} late, for a reason that is not recorded", FormatDuration(late.late_start));
  if (top == nullptr) return ". No one cause stands out";
  return fmt::format(". {} {} in {}, against {} on the first to arrive",
                     excess < late.lateness / kMainCauseOneIn ? "No one cause stands out; it spends" : "It spends",
                     FormatDuration(top->own), top->name == kNoSpanName ? "no span" : Quote(top->name),
                     FormatDuration(top->peers));
}

// Moves up the start of every late rank. If only the slow rank moved, it would just wait for the next latest.
Edit KeepUp(const Straggler& late, const Analysis& analysis) {
  const Scope& scope = analysis.selection().scopes[late.rank];
  const Paths& paths = analysis.paths();
  std::map<const Scope*, Nanos> starts;
  for (const std::vector<StepGraph>& steps : analysis.model()->ranks())
    starts[steps.front().scope] = steps.front().graph.host_start + steps.front().offset;
  const Nanos together = starts[&scope] - late.late_start;
  std::map<std::pair<std::string, std::string>, double> factors;
  for (const Excess& each : late.excesses)
    factors.try_emplace({each.path, each.name}, static_cast<double>(each.peers) / static_cast<double>(each.own));
  return [factors, starts, together, stretches = IntervalSet(late.stretches), &scope, &paths](const StepGraph& step,
                                                                                              Lags& lags) {
    lags.head_start = std::max<Nanos>(starts.at(step.scope) - together, 0);
    if (step.scope != &scope) return;
    std::map<std::pair<PathId, NameId>, double> known;
    ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
      const bool works = edge.cause == Cause::kWork && !step.trace().ops[edge.op].communication;
      if ((!works && !edge.OnHost()) || stretches.LengthWithin(step.graph.TimeOf(edge)) == 0) return;
      const auto [factor, added] = known.try_emplace({edge.path, works ? step.trace().ops[edge.op].name : NameId()}, 1);
      if (const auto found = added ? factors.find(ActivityKey(step.trace(), paths, edge)) : factors.end();
          found != factors.end())
        factor->second = found->second;
      Scale(lag, factor->second);
    });
  };
}

Findings FindSlowRank(const RuleInput& c) {
  const std::vector<const RankProfile*>& ranks = c.analysis.profiles();
  const std::optional<Straggler> late = ranks.size() > 1 ? FindStraggler(c.analysis.job()) : std::nullopt;
  if (!late || late->lateness < ranks[late->rank]->WallTime() / kLeastGainOneIn) return {};
  const RankWaits& waits = c.analysis.job().waits()[late->rank];
  const int64_t rank = ranks[late->rank]->rank;
  const Excess* top = late->excesses.empty() ? nullptr : &late->excesses.front();
  if (top != nullptr && top->own - top->peers < late->unexplained) top = nullptr;
  Finding finding{
      .code = "slow_rank",
      .subject = std::to_string(rank),
      .path = top != nullptr ? c.paths().Find(top->path) : PathId(),
      .message = fmt::format("Rank {} keeps the others waiting for {} in all (at least {}; {}){}", rank,
                             FormatDuration(waits.caused), FormatDuration(waits.caused_at_least),
                             late->proved_worst ? "any other rank at most " + FormatDuration(late->others_at_most)
                                                : "the clocks allow another rank to be worse",
                             Doing(*late)),
      .advice =
          "Look for what only that rank does, such as logging or saving, for longer inputs, and for a slower or shared "
          "GPU or host",
      .query = {.kind = "ranks"},
      .evidence = {{"rank", rank},
                   {"wait_caused_ns", waits.caused},
                   {"wait_caused_min_ns", waits.caused_at_least},
                   {"others_max_ns", late->others_at_most},
                   {"late_start_ns", late->late_start},
                   {"doing", top != nullptr ? Figure(top->path) : Figure()}}};
  if (c.analysis.model() == nullptr) {
    finding.owned_ns = waits.caused / (std::ssize(ranks) - 1);
    return {finding};
  }
  finding.assumes = "the ranks start together, and that one is as fast as the first to arrive";
  finding.fix = KeepUp(*late, c.analysis);
  return {finding};
}

}  // namespace

Rule SlowRankRule() {
  return {.find = FindSlowRank,
          .category = Category::kSpeed,
          .basis = Basis::kProfile,
          .needs = {Evidence::kRanks},
          .claims = true};
}

}  // namespace tracegraph
