#include "analyzer/read/nsight/sqlite_table.h"

#include <algorithm>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include "analyzer/read/io/in_order.h"

namespace tracegraph::nsight {

struct SqliteTable::Scan {
  SqliteTable& table;
  const std::function<void()>& visit;
  Statement statement{nullptr, sqlite3_finalize};
  Batch* filling = nullptr;
  int result = SQLITE_ROW;
};

// Returning each row from sqlite3_step and asking for its cells takes twice as long as the scan itself. So the query
// passes each row to a function, which keeps it and selects it only once the batch is full.
class SqliteTable::Batch : public Block {
 public:
  explicit Batch(Scan& scan) : scan_(scan) {}

  static void KeepRow(sqlite3_context* context, int count, sqlite3_value** values) {
    Batch& batch = *static_cast<Scan*>(sqlite3_user_data(context))->filling;
    try {
      batch.Keep({values, static_cast<size_t>(count)});
      sqlite3_result_int(context, batch.rows_ == kMostRows || batch.text_.size() >= kMostText ? 1 : 0);
    } catch (const std::bad_alloc&) {  // It must not pass through SQLite.
      sqlite3_result_error_nomem(context);
    }
  }

  bool Take() override {
    if (scan_.result != SQLITE_ROW) return false;
    rows_ = 0;
    text_.clear();
    scan_.filling = this;
    scan_.result = sqlite3_step(scan_.statement.get());
    if (scan_.result == SQLITE_NOMEM) throw std::bad_alloc();
    return rows_ > 0;
  }

  void Parse() override {}

  bool Commit() override {
    SqliteTable& table = scan_.table;
    table.text_ = text_.data();
    for (size_t row = 0; row < rows_; ++row) {
      table.row_ = cells_.data() + (row * static_cast<size_t>(table.columns_));
      scan_.visit();
    }
    return true;
  }

 private:
  static constexpr size_t kMostRows = 1024;
  static constexpr size_t kMostText = size_t{1} << 18;

  void Keep(std::span<sqlite3_value*> values) {
    if (cells_.empty()) cells_.resize(kMostRows * values.size());
    Cell* cell = cells_.data() + (rows_ * values.size());
    for (sqlite3_value* value : values) {
      cell->type = sqlite3_value_type(value);
      if (cell->type == SQLITE_INTEGER) {
        cell->value = sqlite3_value_int64(value);
      } else if (cell->type == SQLITE_TEXT) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
        cell->value = std::ssize(text_);
        cell->size = sqlite3_value_bytes(value);
        text_.append(text, static_cast<size_t>(cell->size));
      }
      ++cell;
    }
    ++rows_;
  }

  Scan& scan_;
  size_t rows_ = 0;
  std::vector<Cell> cells_;
  std::string text_;
};

SqliteTable::SqliteTable(sqlite3* database, std::string name)
    : database_(database), name_(std::move(name)), all_(Prepare("SELECT * FROM " + name_)) {}

SqliteTable::Statement SqliteTable::Prepare(const std::string& sql) const {
  sqlite3_stmt* statement = nullptr;
  sqlite3_prepare_v2(database_, sql.c_str(), -1, &statement, nullptr);
  return {statement, sqlite3_finalize};
}

bool SqliteTable::Has(const char* name) const {
  for (int column = 0; column < sqlite3_column_count(all_.get()); ++column) {
    if (sqlite3_stricmp(sqlite3_column_name(all_.get(), column), name) == 0) return true;
  }
  return false;
}

int SqliteTable::Column(const char* name) {
  if (!Has(name)) return -1;
  wanted_ += std::string(columns_ == 0 ? "\"" : ", \"") + name + '"';
  return columns_++;
}

bool SqliteTable::ForEachRow(size_t threads, const std::function<void()>& visit) {
  if (!exists()) return true;
  Scan scan{*this, visit};
  // DIRECTONLY keeps the file's own schema from calling it. NOT INDEXED keeps the rows in their order.
  sqlite3_create_function(database_, "keep_row", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, &scan, Batch::KeepRow, nullptr,
                          nullptr);
  scan.statement = Prepare("SELECT 1 FROM " + name_ + " NOT INDEXED WHERE keep_row(" + wanted_ + ")");
  if (!scan.statement) return false;
  Blocks(std::min<size_t>(threads, 2), [&scan] { return std::make_unique<Batch>(scan); }).ParseInOrder();
  return scan.result == SQLITE_DONE;
}

}  // namespace tracegraph::nsight
