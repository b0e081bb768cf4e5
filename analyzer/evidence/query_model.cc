// The kinds `ops`, `tensors` and `gradients`.
#include <map>
#include <tuple>

#include "analyzer/evidence/queries.h"
#include "analyzer/trace/stats.h"

namespace tracegraph {
namespace {

struct OperationRow {
  const Operation* first = nullptr;
  Stats time;
};

struct TensorRow : Tensor {
  PathId path;
  int64_t rank = 0;
};

struct GradientRow : Gradient {
  int64_t rank = 0;
};

// Says so if no rank has any of `list`, unless a reader already has.
template <typename List>
QueryTable NotingAbsence(QueryTable table, const Focus& focus, List Trace::* list, const GapKind& kind,
                         const char* message) {
  if (std::ranges::all_of(focus.scopes, [&](const Scope& scope) {
        return (scope.trace().*list).empty() && !scope.trace().gaps.Has(kind);
      })) {
    table.gaps.Add(kind, message);
  }
  return table;
}

}  // namespace

QueryTable OperationsTable(const Inquiry& inquiry, const Selector& selector) {
  const Focus& focus = inquiry.focus();
  std::map<std::tuple<std::string_view, std::vector<int64_t>, std::string_view>, OperationRow> groups;
  for (const Scope& scope : focus.scopes) {
    for (const Operation& operation : scope.trace().operations) {
      const PathId path = scope.PathOfDeclared(operation.span);
      if (!path || !(selector.PicksName(operation.name) || selector.PicksWithin(path))) continue;
      OperationRow& row = groups[{operation.name, operation.shape, operation.dtype}];
      row.first = &operation;
      row.time.Add(operation.duration_ns);
    }
  }
  std::vector<OperationRow> rows;
  rows.reserve(groups.size());
  for (const auto& [key, row] : groups) rows.push_back(row);
  TableOf table(std::move(rows));
  table.Add("name", kShown, [](const OperationRow& row) { return row.first->name; })
      .Add("shape", kShown, [](const OperationRow& row) { return row.first->shape; })
      .Add("dtype", kShown, [](const OperationRow& row) { return row.first->dtype; });
  AddTimeColumns(table);
  return NotingAbsence(table.SortedBy("total_ns"), focus, &Trace::operations, gap::kNoOperations,
                       "no operations recorded");
}

QueryTable TensorsTable(const Inquiry& inquiry, const Selector& selector) {
  const Focus& focus = inquiry.focus();
  std::vector<TensorRow> rows;
  for (const Scope& scope : focus.scopes) {
    for (const Tensor& tensor : scope.trace().tensors) {
      const PathId path = scope.PathOfDeclared(tensor.span);
      if (selector.PicksName(tensor.name) || selector.PicksWithin(path))
        rows.push_back({tensor, path, scope.trace().rank});
    }
  }
  std::ranges::stable_sort(rows, {}, [](const TensorRow& row) { return std::tie(row.rank, row.name, row.span); });
  const Paths& paths = focus.paths;
  QueryTable table = TableOf(std::move(rows))
                         .Add("name", kShown, &TensorRow::name)
                         .Add("bytes", kShownSum, [](const TensorRow& row) { return OrNull(row.bytes); })
                         .Add("shape", kShown, &TensorRow::shape)
                         .Add("dtype", kShown, &TensorRow::dtype)
                         .Add("device", kPlain, &TensorRow::device)
                         .Add("category", kShown, &TensorRow::category)
                         .Add("requires_grad", kPlain, &TensorRow::requires_grad)
                         .Add("path", kPlain, [&paths](const TensorRow& row) { return PathOrNull(paths, row.path); })
                         .Add("rank", kShownRising, &TensorRow::rank)
                         .SortedBy("bytes");
  return NotingAbsence(std::move(table), focus, &Trace::tensors, gap::kNoTensors, "no tensors recorded");
}

QueryTable GradientsTable(const Inquiry& inquiry, const Selector& selector) {
  const Focus& focus = inquiry.focus();
  std::vector<GradientRow> rows;
  for (const Scope& scope : focus.scopes) {
    for (const Gradient& gradient : scope.trace().gradients) {
      if (selector.PicksName(gradient.key)) rows.push_back({gradient, scope.trace().rank});
    }
  }
  std::ranges::stable_sort(rows, {}, [](const GradientRow& row) { return std::tie(row.rank, row.root); });
  QueryTable table = TableOf(std::move(rows))
                         .Add("key", kShown, &GradientRow::key)
                         .Add("root", kPlain, &GradientRow::root)
                         .Add("state", kShown, [](const GradientRow& row) { return Word(row.state); })
                         .Add("norm", kShown, [](const GradientRow& row) { return OrNull(row.norm); })
                         .Add("rank", kShownRising, &GradientRow::rank)
                         .SortedBy("key");
  return NotingAbsence(std::move(table), focus, &Trace::gradients, gap::kNoGradients, "no gradients recorded");
}

}  // namespace tracegraph
