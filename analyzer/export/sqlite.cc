#include "analyzer/export/sqlite.h"

#include <sqlite3.h>

#include <memory>

#include "analyzer/base/error.h"
#include "analyzer/results/queries/columns.h"

namespace tracegraph {
namespace {

std::string_view SqlTypeOf(const ValueType& type) {
  const ColumnType column = ColumnTypeOf(type);
  if (column == ColumnType::kBoolean || column == ColumnType::kInteger) return "INTEGER";
  return column == ColumnType::kNumber ? "REAL" : "TEXT";
}

int BindCell(sqlite3_stmt* insert, int column, const Value& value) {
  if (value.is_null()) return sqlite3_bind_null(insert, column);
  if (const auto* flag = value.As<bool>()) return sqlite3_bind_int(insert, column, *flag ? 1 : 0);
  if (const auto* integer = value.As<int64_t>()) return sqlite3_bind_int64(insert, column, *integer);
  if (const auto* number = value.As<double>()) return sqlite3_bind_double(insert, column, *number);
  const std::string text = CellText(value);
  return sqlite3_bind_text64(insert, column, text.data(), text.size(), SQLITE_TRANSIENT,
                             SQLITE_UTF8);  // NOLINT(performance-no-int-to-ptr)
}

bool RunSql(sqlite3* database, const std::string& sql) {
  return sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK;
}

bool AddSqlTable(sqlite3* database, std::string_view name, const RowList& list) {
  std::string columns;
  std::string places;
  for (const FieldSpec& field : list.columns) {
    const char* comma = &field == &list.columns.back() ? "" : ",";
    columns += fmt::format("  \"{}\" {}{} -- {}\n", field.name, SqlTypeOf(field.type), comma, field.meaning);
    places += fmt::format("?{}", comma);
  }
  if (!RunSql(database, fmt::format("CREATE TABLE {} (\n{})", name, columns))) return false;
  sqlite3_stmt* prepared = nullptr;
  sqlite3_prepare_v2(database, fmt::format("INSERT INTO {} VALUES ({})", name, places).c_str(), -1, &prepared, nullptr);
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> insert(prepared, sqlite3_finalize);
  if (!insert) return false;
  for (const void* row : list.rows) {
    for (int column = 0; const FieldSpec& field : list.columns) {
      if (BindCell(prepared, ++column, field.get(row)) != SQLITE_OK) return false;
    }
    if (sqlite3_step(prepared) != SQLITE_DONE || sqlite3_reset(prepared) != SQLITE_OK) return false;
  }
  return true;
}

}  // namespace

absl::Status WriteSqlite(const DiagnosedAnalysis& analysis, const Speller& spell, const std::string& path) {
  sqlite3* opened = nullptr;
  bool ok = sqlite3_open(path.c_str(), &opened) == SQLITE_OK;
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database(opened, sqlite3_close);
  ok = ok && RunSql(opened, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
  for (const SqlTable& table : kSqlTables)
    ok = ok && AddSqlTable(opened, table.name, WholeTable(table.kind, analysis, spell).list);
  if (ok && AddSqlTable(opened, "gaps", RowList(analysis.diagnosis().gaps)) && RunSql(opened, "COMMIT"))
    return absl::OkStatus();
  return UsageError("cannot_write", fmt::format("cannot make the database under TMPDIR: {}", sqlite3_errmsg(opened)));
}

}  // namespace tracegraph
