// Rows with declared columns, which are all sorted and paged the same way. Cells are made only for the rows shown.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analyzer/base/stats.h"
#include "analyzer/results/cut.h"
#include "analyzer/results/document.h"

namespace tracegraph {

// A list of declared structs, whatever their type.
struct RowList {
  template <typename Row>
  explicit RowList(std::vector<Row> list) : columns(*RecordOf<Row>()) {
    const auto owned = std::make_shared<const std::vector<Row>>(std::move(list));
    rows.reserve(owned->size());
    for (const Row& row : *owned) rows.push_back(&row);
    owner = owned;
  }

  RecordType columns;
  std::vector<const void*> rows;  // Their order breaks ties, so it must not depend on the order of the input.
  std::shared_ptr<const void> owner;
};

// Some rows of a list, as values. As a field, it is the list of those rows.
struct Page {
  // Throws std::out_of_range if there is no such column.
  size_t ColumnNamed(std::string_view name) const;
  const Value& Cell(size_t row, std::string_view column) const { return rows[row][ColumnNamed(column)]; }

  void CutTo(size_t most);

  static ValueType Type() { return {ValueType::kList}; }
  Value AsValue() const;
  void ShortenTexts(size_t width) { tracegraph::ShortenTexts(rows, width); }

  std::vector<ColumnSpec> columns;
  std::vector<Values> rows;
  std::optional<Remainder> rest;
  std::vector<size_t> places;  // Each row's index in the list that it came from.
  std::string sort;            // The sort column that was applied, with its direction. Empty for the list's own order.
};

struct Paging {
  std::string sort;  // A column, with ":asc" or ":desc" if wanted.
  size_t offset = 0;
  size_t limit = SIZE_MAX;
};

// Fails if there is no such column to sort by.
absl::StatusOr<Page> PageOf(const RowList& list, const Paging& paging);

template <typename Row>
Page WholePage(std::vector<Row> rows) {
  return PageOf(RowList(std::move(rows)), {}).value();
}

template <typename Row>
Page WholePage(const FirstRows<Row>& first) {
  Page page = WholePage(first.rows);
  page.rest = first.rest;
  return page;
}

// Declares `count`, `total_ns`, `avg_ns`, `min_ns` and `max_ns` from a row's `time`.
template <typename Row>
void AddTimeFields(FieldList<Row>& f, std::string_view count_meaning, std::string_view total_meaning) {
  f.Add("count", [](const Row& row) { return row.time.count; }, count_meaning, kShownSum);
  f.Add("total_ns", [](const Row& row) { return row.time.total; }, kNs, total_meaning, kShownSum);
  f.Add("avg_ns", [](const Row& row) { return row.time.mean(); }, kNs, "The mean duration of one.", kShown);
  f.Add("min_ns", [](const Row& row) { return row.time.min; }, kNs, "The shortest duration.");
  f.Add("max_ns", [](const Row& row) { return row.time.max; }, kNs, "The longest duration.", kShown);
}

}  // namespace tracegraph
