// Opens a SQLite file that anyone may have written, and that may be cut off.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "analyzer/base/error.h"
#include "analyzer/base/temporary_path.h"

namespace tracegraph::nsight {

struct SqliteFile {
  std::optional<TemporaryPath> scratch;  // It must outlive the connection.
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database{nullptr, sqlite3_close};
  uint64_t bytes = 0;
  bool cut = false;  // It is shorter than its header says. The connection then sees only its whole pages.
};

absl::StatusOr<SqliteFile> OpenSqlite(const std::string& path);

}  // namespace tracegraph::nsight
