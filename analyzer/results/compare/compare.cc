#include "analyzer/results/compare/compare.h"

#include "analyzer/results/compare/parts.h"
#include "analyzer/results/summary_parts.h"

namespace tracegraph {
namespace {

constexpr size_t kLongestCompared = 300;
constexpr size_t kMostGaps = 24;

// Each code once, with the sides that have it.
Json GapsOf(const Side& baseline, const Side& candidate) {
  std::vector<Gap> gaps;
  std::vector<std::string_view> sides;
  for (const auto& [side, name] : {std::pair(&baseline, "baseline"), {&candidate, "candidate"}}) {
    for (const RunProfile& run : side->runs) {
      for (const Gap& gap : run.gaps) {
        const auto row = static_cast<size_t>(std::ranges::find(gaps, gap.code, &Gap::code) - gaps.begin());
        if (row < gaps.size() && sides[row] != name) sides[row] = "both";
        if (row < gaps.size() || row == kMostGaps) continue;
        gaps.push_back(gap);
        sides.emplace_back(name);
      }
    }
  }
  Json list = GapsJson(gaps);
  for (size_t i = 0; i < gaps.size(); ++i) list[i]["side"] = sides[i];
  return list;
}

}  // namespace

Json Compare(const Side& baseline, const Side& candidate, const Paths& paths, const CompareOptions& options) {
  const auto simulated = [](const RunProfile& run) { return run.identity.simulated; };
  Json document = NewDocument("compare");
  document["simulated"] =
      std::ranges::any_of(baseline.runs, simulated) || std::ranges::any_of(candidate.runs, simulated);
  document.update(JudgeTimes(baseline, candidate, options.tolerance_percent));
  document.update(Comparability(baseline, candidate, paths, options.limit));
  if (!document["incomparable"].empty() && !options.allow_different) {
    document.update({{"verdict", "incomparable"},
                     {"reason", document["incomparable"].front()["message"]},
                     {"advice", "to compare them all the same, add --allow-different"},
                     {"more_runs", nullptr}});
  }
  document.update(Explain(baseline, candidate, paths, document["delta_ns"], options.limit));
  document["gaps"] = GapsOf(baseline, candidate);
  ShortenTexts(document, kLongestCompared);
  return document;
}

}  // namespace tracegraph
