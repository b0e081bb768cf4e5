// Goes through the rows of a table in a read-only database, giving cells by column name.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tracegraph::nsight {

class SqliteTable {
 public:
  // A table that is absent has no columns and no rows.
  SqliteTable(sqlite3* database, std::string name) : database_(database), name_(std::move(name)), all_(Select("*")) {}

  bool exists() const { return all_ != nullptr; }

  bool Has(const char* name) const {
    for (int column = 0; column < sqlite3_column_count(all_.get()); ++column) {
      if (sqlite3_stricmp(sqlite3_column_name(all_.get(), column), name) == 0) return true;
    }
    return false;
  }

  // The index to pass to Integer or Text, or -1 if there is no such column, whose cells then read as null. Call this
  // before the first Next: only those columns are selected.
  int Column(const char* name) {
    if (!Has(name)) return -1;
    wanted_ += std::string(cells_.empty() ? "\"" : ", \"") + name + '"';
    cells_.emplace_back();
    return static_cast<int>(cells_.size()) - 1;
  }

  bool Next() {
    if (!exists()) return false;
    if (!rows_) rows_ = Select(cells_.empty() ? "1" : wanted_);
    result_ = rows_ ? sqlite3_step(rows_.get()) : SQLITE_CORRUPT;
    for (size_t i = 0; result_ == SQLITE_ROW && i < cells_.size(); ++i) {
      Cell& cell = cells_[i];
      cell.value = sqlite3_column_value(rows_.get(), static_cast<int>(i));
      cell.type = sqlite3_value_type(cell.value);
    }
    return result_ == SQLITE_ROW;
  }
  bool damaged() const { return result_ != SQLITE_ROW && result_ != SQLITE_DONE; }

  std::optional<int64_t> Integer(int column) const {
    sqlite3_value* value = ValueOf(column, SQLITE_INTEGER);
    return value != nullptr ? std::optional<int64_t>(sqlite3_value_int64(value)) : std::nullopt;
  }

  std::optional<std::string_view> Text(int column) const {
    sqlite3_value* value = ValueOf(column, SQLITE_TEXT);
    if (value == nullptr) return std::nullopt;
    const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
    return std::string_view(text, static_cast<size_t>(sqlite3_value_bytes(value)));
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;
  struct Cell {
    sqlite3_value* value = nullptr;
    int type = SQLITE_NULL;
  };

  // NOT INDEXED, because an index would change the order of the rows.
  Statement Select(const std::string& columns) const {
    sqlite3_stmt* statement = nullptr;
    sqlite3_prepare_v2(database_, ("SELECT " + columns + " FROM " + name_ + " NOT INDEXED").c_str(), -1, &statement,
                       nullptr);
    return {statement, sqlite3_finalize};
  }

  sqlite3_value* ValueOf(int column, int type) const {
    if (column < 0) return nullptr;
    const Cell& cell = cells_[static_cast<size_t>(column)];
    return cell.type == type ? cell.value : nullptr;
  }

  sqlite3* database_;
  std::string name_;
  Statement all_;  // Never executed, only used to list the columns.
  std::string wanted_;
  Statement rows_{nullptr, sqlite3_finalize};
  std::vector<Cell> cells_;
  int result_ = SQLITE_DONE;
};

}  // namespace tracegraph::nsight
