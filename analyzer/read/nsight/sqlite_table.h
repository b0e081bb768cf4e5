// Goes through the rows of a table in a read-only database, giving cells by column name.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tracegraph::nsight {

class SqliteTable {
 public:
  // A table that is absent has no columns and no rows.
  SqliteTable(sqlite3* database, std::string name);

  bool exists() const { return all_ != nullptr; }
  bool Has(const char* name) const;

  // The index to pass to Integer or Text, or -1 if there is no such column, whose cells then read as null. Call this
  // before ForEachRow: only those columns are selected.
  int Column(const char* name);

  // Calls `visit` for each row, in order. With two threads, SQLite scans the next rows meanwhile. Returns false if the
  // table is damaged, after the rows before the damage.
  bool ForEachRow(size_t threads, const std::function<void()>& visit);

  // The cells of the row that is being visited.
  std::optional<int64_t> Integer(int column) const {
    return column >= 0 && row_[column].type == SQLITE_INTEGER ? std::optional(row_[column].value) : std::nullopt;
  }
  std::optional<std::string_view> Text(int column) const {
    if (column < 0 || row_[column].type != SQLITE_TEXT) return std::nullopt;
    return std::string_view(text_ + row_[column].value, static_cast<size_t>(row_[column].size));
  }

 private:
  class Batch;
  struct Scan;
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;
  struct Cell {
    int64_t value;  // An integer, or where a text starts in `text_`.
    int size;
    int type;
  };

  Statement Prepare(const std::string& sql) const;

  sqlite3* database_;
  std::string name_;
  Statement all_;  // Never executed, only used to list the columns.
  std::string wanted_;
  int columns_ = 0;
  const Cell* row_ = nullptr;
  const char* text_ = nullptr;
};

}  // namespace tracegraph::nsight
