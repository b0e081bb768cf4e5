// The kind `updates`.
#include "analyzer/results/queries/queries.h"

namespace tracegraph {
namespace {

struct StepRow : Step {
  int64_t rank = 0;
  bool selected = false;
};

}  // namespace

QueryTable StepsTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Selection& selection = analysis.selection();
  std::vector<StepRow> rows;
  for (size_t i = 0; i < selection.scopes.size(); ++i) {
    const Scope& scope = selection.scopes[i];
    for (const Step& step : selection.lists[i].steps) {
      if (!scope.trace().has_timeline || !selector.PicksName(schema::NameOf(step.state))) continue;
      rows.push_back({step, scope.trace().rank, &scope.steps().front() <= &step && &step <= &scope.steps().back()});
    }
  }
  return TableOf(std::move(rows))
      .Add("number", kShownRising, &StepRow::number)
      .Add("rank", kShownRising, &StepRow::rank)
      .Add("state", kShown, [](const StepRow& row) { return Word(row.state); })
      .Add("start_ns", kShownRising, [](const StepRow& row) { return row.host.start; })
      .Add("host_ns", kShownSum, [](const StepRow& row) { return row.host.length(); })
      .Add("wall_ns", kShown, [](const StepRow& row) { return row.window ? Json(row.window->length()) : Json(); })
      .Add("selected", kShown, &StepRow::selected)
      .SortedBy("number");
}

}  // namespace tracegraph
