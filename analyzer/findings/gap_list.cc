#include "analyzer/findings/gap_list.h"

#include <algorithm>
#include <map>
#include <string>

#include "analyzer/analysis/range_match.h"
#include "analyzer/analysis/ranks/straggler.h"
#include "analyzer/base/format.h"

namespace tracegraph {
namespace {

constexpr size_t kLongestMessage = 300;
constexpr int64_t kMostOfOneCode = 3;
constexpr Nanos kNotableWaitOneIn = 50;  // A mean wait below 1/N of the step is too small to warn about.
// If less than 1/N of a rank's lateness is unexplained, its cause still counts as known.
constexpr Nanos kNotableUnexplainedOneIn = 4;

Gaps UnmatchedRanges(const Selection& selection) {
  constexpr int64_t kMostNamed = 6;
  Gaps gaps;
  int64_t count = 0;
  std::string names;
  for (const RangeMatch& match : MatchRanges(selection).value_or(std::vector<RangeMatch>())) {
    if (match.in_trace && match.in_reports) continue;
    if (++count <= kMostNamed)
      names += fmt::format("{}{} ({} only)", count == 1 ? "" : ", ", Quote(Shorten(match.name, 32)),
                           match.in_trace ? "trace" : "reports");
  }
  gaps.Count(gap::kUnmatchedRanges, count, "range name",
             "on one side only: " + names + (count > kMostNamed ? ", ..." : ""));
  return gaps;
}

}  // namespace

std::vector<Gap> ListGaps(const Analysis& analysis) {
  const Selection& selection = analysis.selection();
  struct Shared {
    size_t row;
    int64_t first_rank;
    int64_t last_rank;
    int64_t ranks;
  };
  std::vector<Gap> list = selection.run->gaps.all();
  list.insert(list.end(), selection.gaps.all().begin(), selection.gaps.all().end());
  Gaps unmatched = UnmatchedRanges(selection);
  unmatched.Count(gap::kDigest, std::ssize(selection.ranks) - std::ssize(selection.scopes), "rank",
                  "read as digests, which keep totals, breakdowns and collectives");
  list.insert(list.end(), unmatched.all().begin(), unmatched.all().end());
  std::map<std::string, Shared> by_code;
  for (const RankProfile* profile : analysis.profiles()) {
    const int64_t rank = profile->rank;
    for (const Gap& gap : profile->gaps) {
      const auto [entry, added] = by_code.try_emplace(gap.code, Shared{list.size(), rank, rank, 1});
      Shared& shared = entry->second;
      if (added) {
        list.push_back(gap);
        continue;
      }
      Gap& first = list[shared.row];
      if (gap.count) first.count = first.count.value_or(0) + *gap.count;
      if (rank == shared.first_rank && first.message.size() < kLongestMessage) first.message += "; " + gap.message;
      if (std::exchange(shared.last_rank, rank) != rank) ++shared.ranks;
    }
  }
  for (const auto& [code, shared] : by_code) {
    std::string& message = list[shared.row].message;
    message = Shorten(message, kLongestMessage);
    if (selection.ranks.size() == 1) continue;
    message += shared.ranks == 1 ? fmt::format(" (rank {})", shared.first_rank)
                                 : fmt::format(" (rank {}; likewise on {} more)", shared.first_rank, shared.ranks - 1);
  }
  return list;
}

bool OnlyCapturesGraphs(const Analysis& analysis) {
  size_t captured = 0;
  size_t ran = 0;
  for (const Scope& scope : analysis.selection().scopes) {
    for (const CallId id : scope.calls()) captured += scope.trace().calls[id].captured ? 1 : 0;
    for (const OpId id : scope.ops()) {
      const DeviceOp& op = scope.trace().ops[id];
      if (op.call && scope.trace().calls[op.call].role == schema::ApiRole::kGraphLaunch) return false;
      ++ran;
    }
  }
  // vLLM runs each size once or twice before it captures it.
  constexpr size_t kMostWarmUps = 3;
  constexpr size_t kFewestBesideWork = 10;
  return captured * kMostWarmUps > ran && (ran == 0 || captured >= kFewestBesideWork);
}

Gaps DeeperGaps(const Analysis& analysis) {
  const Selection& selection = analysis.selection();
  if (!analysis.lead().has_timeline) return {};  // The `no_timeline` gap already covers this.
  // With digests, the `digest` gap already says that there is no replay.
  Gaps gaps = selection.scopes.size() == selection.ranks.size() ? analysis.model_gaps() : Gaps();
  if (OnlyCapturesGraphs(analysis))
    gaps.Add(gap::kGraphCapture,
             "this is the capture of CUDA graphs, in which launches run nothing, so it has no findings about speed");
  const Gaps across = selection.ranks.size() > 1 ? GapsAcrossRanks(analysis.job()) : Gaps();
  for (const Gap& gap : across.all()) gaps.Add(gap);
  return gaps;
}

std::vector<Gap> AllGaps(const Analysis& analysis) {
  std::vector<Gap> gaps = ListGaps(analysis);
  const Gaps deeper = DeeperGaps(analysis);
  gaps.insert(gaps.end(), deeper.all().begin(), deeper.all().end());
  // That gap is the reason for these, whose advice would not help.
  if (std::ranges::count(gaps, schema::NameOf(schema::CaptureGap::kNotTraced), &Gap::code) > 0)
    std::erase_if(gaps,
                  [](const Gap& gap) { return gap.code == gap::kNoSpans.code || gap.code == gap::kNoGradients.code; });
  return gaps;
}

Gaps GapsAcrossRanks(const Job& job) {
  Gaps gaps;
  for (const Gap& gap : job.gaps().all()) {
    if (std::ranges::count(gaps.all(), gap.code, &Gap::code) < kMostOfOneCode) gaps.Add(gap);
  }
  const std::optional<Straggler> late = FindStraggler(job);
  const auto worst = std::ranges::max_element(job.waits(), {}, &RankWaits::caused);
  const RankFacts& suspect = job.ranks()[static_cast<size_t>(worst - job.waits().begin())];
  if (!late && worst->caused / std::ssize(job.ranks()) > suspect.window.length() / kNotableWaitOneIn) {
    gaps.Add(
        gap::kLateRankUnproved,
        fmt::format("rank {} seems to keep the others waiting for {} in all, but the clocks are too loose to prove it",
                    suspect.rank, FormatDuration(worst->caused)));
  }
  if (late && late->unexplained > late->lateness / kNotableUnexplainedOneIn) {
    gaps.Add(
        gap::kLateRankUnrecorded,
        fmt::format(
            "rank {}'s step starts {} after that of the first to wait for it, so what it was doing then is not known",
            job.ranks()[late->rank].rank, FormatDuration(late->late_start)));
  }
  return gaps;
}

}  // namespace tracegraph
