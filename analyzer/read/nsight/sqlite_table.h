// Goes through the rows of a table in a read-only database, giving cells by column name.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tracegraph::nsight {

class SqliteTable {
 public:
  // A table that is absent has no columns and no rows.
  SqliteTable(sqlite3* database, const std::string& name) {
    sqlite3_stmt* statement = nullptr;
    sqlite3_prepare_v2(database, ("SELECT * FROM " + name).c_str(), -1, &statement, nullptr);
    statement_.reset(statement);
  }

  bool exists() const { return statement_ != nullptr; }

  // -1 if there is none; its cells then read as null.
  int Column(const char* name) const {
    int column = sqlite3_column_count(statement_.get()) - 1;
    while (column >= 0 && sqlite3_stricmp(sqlite3_column_name(statement_.get(), column), name) != 0) --column;
    return column;
  }

  bool Next() { return exists() && (result_ = sqlite3_step(statement_.get())) == SQLITE_ROW; }
  bool damaged() const { return result_ != SQLITE_ROW && result_ != SQLITE_DONE; }

  std::optional<int64_t> Integer(int column) const {
    if (column < 0 || sqlite3_column_type(statement_.get(), column) != SQLITE_INTEGER) return std::nullopt;
    return sqlite3_column_int64(statement_.get(), column);
  }

  std::optional<std::string_view> Text(int column) const {
    if (column < 0 || sqlite3_column_type(statement_.get(), column) != SQLITE_TEXT) return std::nullopt;
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
    return std::string_view(text, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column)));
  }

 private:
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_{nullptr, sqlite3_finalize};
  int result_ = SQLITE_DONE;
};

}  // namespace tracegraph::nsight
