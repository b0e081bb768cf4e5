// The kinds `kernels`, `api` and `copies`.
#include <cmath>

#include "analyzer/analysis/work_groups.h"
#include "analyzer/results/queries/queries.h"
#include "schema/kernel_names.h"

namespace tracegraph {

QueryTable KernelsTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Selection& selection = analysis.selection();
  TableOf table(GroupKernels(selection, selector));
  table.Add("name", kPlain, &KernelGroup::name)
      .Add("short_name", kShown, [](const KernelGroup& row) { return schema::ShortKernelName(row.name); })
      .Add("functor", kPlain,
           [](const KernelGroup& row) {
             const std::string_view functor = schema::KernelFunctor(row.name);
             return If(!functor.empty(), functor);
           })
      .Add("mangled_name", kPlain, [](const KernelGroup& row) { return If(!row.mangled.empty(), row.mangled); });
  AddTimeColumns(table);
  return table.Add("untimed", kAdds, &KernelGroup::untimed)
      .Add("communication", kPlain, &KernelGroup::communication)
      .SortedBy("total_ns");
}

QueryTable ApiTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Selection& selection = analysis.selection();
  TableOf table(GroupCalls(selection, selector));
  table.Add("name", kShown, &CallGroup::name).Add("api", kPlain, [](const CallGroup& row) { return Word(row.api); });
  AddTimeColumns(table);
  return table.Add("failed", kAdds, &CallGroup::failed).SortedBy("total_ns");
}

QueryTable CopiesTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Selection& selection = analysis.selection();
  const auto known = [](auto CopyGroup::* field) {
    return [field](const CopyGroup& row) { return If(static_cast<int>(row.*field) != 0, Word(row.*field)); };
  };
  TableOf table(GroupCopies(selection, selector));
  table.Add("name", kShown, &CopyGroup::name)
      .Add("kind", kPlain, [](const CopyGroup& row) { return Word(row.kind); })
      .Add("direction", kPlain, known(&CopyGroup::direction))
      .Add("source", kPlain, known(&CopyGroup::source))
      .Add("destination", kPlain, known(&CopyGroup::destination));
  AddTimeColumns(table);
  return table.Add("bytes", kShownSum, [](const CopyGroup& row) { return OrNull(row.bytes); })
      .Add("bytes_per_second", kShown,
           [](const CopyGroup& row) {
             if (!row.bytes || row.time.total == 0) return Json();
             return Json(std::llround(
                 std::min(1e9 * static_cast<double>(*row.bytes) / static_cast<double>(row.time.total), 9e15)));
           })
      .Add("untimed", kAdds, &CopyGroup::untimed)
      .SortedBy("total_ns");
}

}  // namespace tracegraph
