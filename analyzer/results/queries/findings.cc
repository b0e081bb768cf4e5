// The kinds `findings` and `coverage`.
#include "analyzer/results/queries/findings.h"

#include "analyzer/findings/gap_list.h"

namespace tracegraph {
namespace {

Json EvidenceJson(const Finding& finding) {
  Json evidence = Json::object();
  for (const auto& [key, figure] : finding.evidence) {
    evidence[std::string(key)] = std::visit(
        []<typename Value>(const Value& value) {
          if constexpr (std::is_same_v<Value, std::monostate>) {
            return Json();
          } else {
            return Json(value);
          }
        },
        figure);
  }
  return evidence;
}

Json LimitsJson(const Finding& finding) {
  Json list = Json::array();
  for (const Evidence evidence : finding.limited_by) list.push_back(Word(evidence));
  return list;
}

}  // namespace

QueryTable TableOfFindings(const Paths& paths, Findings findings, const Speller& spell) {
  return TableOf(std::move(findings))
      .Add("id", kShown, &Finding::id)
      .Add("code", kPlain, &Finding::code)
      .Add("category", kPlain, [](const Finding& row) { return Word(row.category); })
      .Add("message", kShown, &Finding::message)
      .Add("gain_ns", kShown, [](const Finding& row) { return OrNull(row.gain_ns); })
      .Add("ceiling_ns", kShown, [](const Finding& row) { return OrNull(row.ceiling_ns); })
      .Add("assumes", kPlain, [](const Finding& row) { return If(!row.assumes.empty(), row.assumes); })
      .Add("path", kPlain, [&paths](const Finding& row) { return PathOrNull(paths, row.path); })
      .Add("evidence", kPlain, EvidenceJson)
      .Add("coverage", kPlain,
           [](const Finding& row) { return Word(row.limited_by.empty() ? Extent::kComplete : Extent::kPartial); })
      .Add("limited_by", kPlain, LimitsJson)
      .Add("advice", kPlain, &Finding::advice)
      .Add("query", kPlain, [&spell](const Finding& row) { return spell(row.query); })
      .SortedBy("");
}

QueryTable TableOfCoverage(const Coverage& coverage) {
  return TableOf(std::vector(coverage.begin(), coverage.end()))
      .Add("evidence", kShown, [](const Covered& row) { return Word(row.evidence); })
      .Add("state", kShown, [](const Covered& row) { return Word(row.extent); })
      .Add("reason", kShown, &Covered::reason)
      .SortedBy("");
}

QueryTable FindingsTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& spell) {
  Findings findings = analysis.diagnosis().findings;
  std::erase_if(findings, [&selector](const Finding& row) {
    return !selector.PicksWithin(row.path) && !selector.PicksName(row.id) && !selector.PicksName(row.subject);
  });
  QueryTable table = TableOfFindings(analysis.paths(), std::move(findings), spell);
  table.gaps = analysis.model_gaps();
  return table;
}

QueryTable CoverageTable(const DiagnosedAnalysis& analysis, const Selector& /*selector*/, const Speller& /*spell*/) {
  return TableOfCoverage(CoverageOf(analysis, AllGaps(analysis)));
}

}  // namespace tracegraph
