// The kind `updates`.
#include "analyzer/evidence/queries/queries.h"

namespace tracegraph {
namespace {

struct UpdateRow : Update {
  int64_t rank = 0;
  bool selected = false;
};

}  // namespace

QueryTable UpdatesTable(const Inquiry& inquiry, const Selector& selector) {
  const Focus& focus = inquiry.focus();
  std::vector<UpdateRow> rows;
  for (size_t i = 0; i < focus.scopes.size(); ++i) {
    const Scope& scope = focus.scopes[i];
    for (const Update& update : focus.lists[i].updates) {
      if (!scope.trace().has_timeline || !selector.PicksName(schema::NameOf(update.state))) continue;
      rows.push_back(
          {update, scope.trace().rank, &scope.updates().front() <= &update && &update <= &scope.updates().back()});
    }
  }
  return TableOf(std::move(rows))
      .Add("number", kShownRising, &UpdateRow::number)
      .Add("rank", kShownRising, &UpdateRow::rank)
      .Add("state", kShown, [](const UpdateRow& row) { return Word(row.state); })
      .Add("start_ns", kShownRising, [](const UpdateRow& row) { return row.host.start; })
      .Add("host_ns", kShownSum, [](const UpdateRow& row) { return row.host.length(); })
      .Add("wall_ns", kShown, [](const UpdateRow& row) { return row.window ? Json(row.window->length()) : Json(); })
      .Add("selected", kShown, &UpdateRow::selected)
      .SortedBy("number");
}

}  // namespace tracegraph
