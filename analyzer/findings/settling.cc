#include "analyzer/findings/settling.h"

#include <vector>

namespace tracegraph {

Nanos MeanChosenTime(const RankProfile& rank) {
  Stats stats;
  for (const Step& step : rank.chosen()) stats.Add(ComparableTime(rank.list, step));
  return stats.mean().value_or(0);
}

std::optional<Nanos> SettlesAt(const RankInput& c) {
  const RankProfile& rank = c.rank;
  const std::vector<RunStep>& run = c.analysis.series().steps;
  if (!run.empty() && run.front().number < rank.first) return std::nullopt;
  if (rank.chosen().front().work.serves()) return std::nullopt;  // Its steps differ in kind.
  // A program that marks several steps as warm-up has said where its start-up ends, so a slow step after those is not
  // warm-up.
  int64_t last_warmup = 0;
  for (const Step& step : rank.list.steps) {
    if (step.state == schema::StepState::kWarmup) last_warmup = step.number;
  }
  if (last_warmup > 1 && last_warmup < rank.first) return std::nullopt;
  constexpr double kClearlySlower = 1.2;  // Beyond the usual spread of steady steps.
  const int64_t last_chosen = rank.chosen().back().number;
  std::vector<Nanos> later;
  Nanos fastest_so_far = kLargestTime;
  for (const Step& step : rank.list.steps) {
    const Nanos time = ComparableTime(rank.list, step);
    // On a short step, the hooks alone can make it look so.
    const bool hooked = step.number == rank.first && rank.provenance.tags.contains("torch");
    if (step.number <= rank.first)
      fastest_so_far = std::min(fastest_so_far, time - (hooked ? HighestRecordingCost(rank) : 0));
    if (step.number > last_chosen && IsSteady(rank.list, step)) later.push_back(time);
  }
  if (std::ssize(later) < kFewestToCompare) return std::nullopt;
  later.erase(later.begin(), later.end() - std::max(std::ssize(later) / 2, kFewestToCompare));
  const Nanos settled = LowerMedian(later);
  const auto slower = std::ranges::count_if(later, [&](Nanos time) { return time >= fastest_so_far; });
  return Ratio(fastest_so_far, settled) > kClearlySlower && Ratio(slower, std::ssize(later)) < kFewExceptions
             ? std::optional(settled)
             : std::nullopt;
}

}  // namespace tracegraph
