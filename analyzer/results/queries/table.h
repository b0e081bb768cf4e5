// The one roll-up behind every list: rows with named columns, sorted and paged the same way, and ending in a remainder.
// Cells are made only for the rows that are shown.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/results/document.h"

namespace tracegraph {

enum ColumnTraits : uint8_t {
  kPlain = 0,
  kShown = 1,   // Text output has room for it.
  kAdds = 2,    // Its sum over rows means something, so the remainder has it.
  kRising = 4,  // A number that sorts lowest first. Other numbers sort highest first, and text from A.
  kShownSum = kShown | kAdds,
  kShownRising = kShown | kRising,
};

struct QueryTable {
  struct Column {
    std::string name;
    ColumnTraits traits;
    std::function<Json(size_t row)> cell;
  };

  size_t rows = 0;  // Their given order breaks ties, so it must not depend on the order of the input.
  std::vector<Column> columns;
  std::string default_sort;     // Empty keeps the given order.
  Gaps gaps;                    // Those that only this kind of query shows.
  Json extra = Json::object();  // Fields that go beside the rows.
};

template <typename Row>
class TableOf {
 public:
  explicit TableOf(std::vector<Row> rows) : rows_(std::make_shared<std::vector<Row>>(std::move(rows))) {
    table_.rows = rows_->size();
  }

  // `cell` is a function of the row, or a pointer to one of its members.
  template <typename Cell>
  TableOf& Add(std::string name, ColumnTraits traits, const Cell& cell) {
    table_.columns.push_back(
        {std::move(name), traits, [rows = rows_, cell](size_t row) { return Json(std::invoke(cell, (*rows)[row])); }});
    return *this;
  }

  QueryTable SortedBy(std::string column) {
    table_.default_sort = std::move(column);
    return std::move(table_);
  }

 private:
  std::shared_ptr<std::vector<Row>> rows_;
  QueryTable table_;
};

// Adds `count`, `total_ns`, `avg_ns`, `min_ns` and `max_ns` from the rows' `time`.
template <typename Row>
void AddTimeColumns(TableOf<Row>& table) {
  table.Add("count", kShownSum, [](const Row& row) { return row.time.count; })
      .Add("total_ns", kShownSum, [](const Row& row) { return row.time.total; })
      .Add("avg_ns", kShown, [](const Row& row) { return OrNull(row.time.mean()); })
      .Add("min_ns", kPlain, [](const Row& row) { return OrNull(row.time.min); })
      .Add("max_ns", kShown, [](const Row& row) { return OrNull(row.time.max); });
}

struct Paging {
  std::string sort;  // A column, with ":asc" or ":desc" if wanted.
  size_t offset = 0;
  size_t limit = 50;
};

struct Page {
  std::string sort;
  Json rows = Json::array();
  Json remainder;  // How many rows are not on this page, and their sums. Null if there are none.
};

absl::StatusOr<Page> PageOf(const QueryTable& table, const Paging& paging);

}  // namespace tracegraph
