#include "analyzer/results/compare/compare.h"

#include "analyzer/results/compare/parts.h"

namespace tracegraph {
namespace {

constexpr size_t kLongestCompared = 300;
constexpr size_t kMostGaps = 24;

// Lists each gap code once, with the sides that have it.
std::vector<SideGap> GapsOfSides(const Side& baseline, const Side& candidate) {
  std::vector<SideGap> gaps;
  for (const auto& [side, which] : {std::pair(&baseline, WhichSide::kBaseline), {&candidate, WhichSide::kCandidate}}) {
    for (const ComparedRun& run : side->runs) {
      for (const Gap& gap : ShownGaps(run.gaps)) {
        const auto same = std::ranges::find(gaps, gap.code, [](const SideGap& each) { return each.gap.code; });
        if (same != gaps.end()) {
          if (same->side != which) same->side = WhichSide::kBoth;
        } else if (gaps.size() < kMostGaps) {
          gaps.push_back({gap, which});
        }
      }
    }
  }
  return gaps;
}

}  // namespace

Comparison Compare(const Side& baseline, const Side& candidate, const Paths& paths, const CompareOptions& options) {
  const auto simulated = [](const ComparedRun& run) { return run.identity.simulated; };
  Comparison comparison = JudgeTimes(baseline, candidate, options.tolerance_percent);
  comparison.simulated =
      std::ranges::any_of(baseline.runs, simulated) || std::ranges::any_of(candidate.runs, simulated);
  AddComparability(baseline, candidate, paths, options, comparison);
  if (!comparison.incomparable.empty() && !options.allow_different) {
    comparison.verdict = Verdict::kIncomparable;
    comparison.reason = comparison.incomparable.front().message;
    comparison.advice = comparison.new_faults.empty()
                            ? "to compare them all the same, add --allow-different"
                            : "a wrong program's speed says nothing: mend the fault, and compare again";
    comparison.more_runs.reset();
  }
  AddContributions(baseline, candidate, paths, options.limit, comparison);
  AddChanges(baseline, candidate, options.limit, comparison);
  comparison.gaps = GapsOfSides(baseline, candidate);
  ShortenTexts(comparison, kLongestCompared);
  return comparison;
}

}  // namespace tracegraph
