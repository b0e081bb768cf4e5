// The kinds `findings` and `coverage`.

#include "analyzer/results/queries/findings.h"

#include "analyzer/findings/gap_list.h"
#include "analyzer/results/queries/kinds.h"

namespace tracegraph {
namespace {

QueryRows<FindingRow> ListFindings(const QueryInput& input) {
  const Selector& selector = input.selector;
  QueryRows<FindingRow> table{.gaps = input.analysis.model_gaps()};
  const Findings& all = input.analysis.diagnosis().findings;
  const bool by_id = std::ranges::any_of(all, [&selector](const Finding& each) { return selector.Is(each.id); });
  for (const Finding& finding : all) {
    if (by_id ? selector.Is(finding.id)
              : selector.PicksWithin(finding.path) || selector.PicksName(finding.id) ||
                    selector.PicksName(finding.subject))
      table.rows.emplace_back(finding, input.paths(), input.spell);
  }
  return table;
}

QueryRows<Covered> ListCoverage(const QueryInput& input) {
  const Coverage coverage = CoverageOf(input.analysis, AllGaps(input.analysis));
  return {.rows = {coverage.begin(), coverage.end()}, .gaps = DeeperGaps(input.analysis)};
}

}  // namespace

void Declare(FieldList<Covered>& f) {
  f.Add("evidence", &Covered::evidence, "A kind of evidence.", kShown);
  f.Add("state", &Covered::extent, "How much of it the analysed steps have.", kShown);
  f.Add("reason", &Covered::reason, "What there is, or why it is lacking.", kShown);
}

QueryKind FindingsKind() { return MakeKind("findings", "a finding, in the order of rank", ListFindings); }

QueryKind CoverageKind() {
  return MakeKind("coverage", "a kind of evidence, and how much of it there is", ListCoverage);
}

}  // namespace tracegraph
