#include "analyzer/read/nsight/sqlite_file.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "analyzer/trace/limits.h"

namespace tracegraph::nsight {
namespace {

struct SqlitePages {
  uint64_t size = 0;
  uint64_t count = 0;
};

// The offsets are those of SQLite's file format. Bytes that the file lacks read as 0.
SqlitePages PagesOf(const std::string& path) {
  std::array<char, 100> header{};
  std::ifstream(path, std::ios::binary).read(header.data(), header.size());
  const auto big_endian = [&header](size_t at, size_t bytes) {
    uint64_t value = 0;
    for (size_t i = at; i < at + bytes; ++i) value = (value << 8U) | static_cast<uint8_t>(header[i]);
    return value;
  };
  const uint64_t size = big_endian(16, 2);
  const bool count_is_current = big_endian(24, 4) == big_endian(92, 4);
  return {size == 1 ? 65536 : std::max<uint64_t>(size, 512),
          std::max<uint64_t>(count_is_current ? big_endian(28, 4) : 0, 1)};
}

}  // namespace

absl::StatusOr<SqliteFile> OpenSqlite(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  SqliteFile file{.bytes = fs::file_size(path, error)};
  if (error) return InputError("unreadable_input", error.message());
  const SqlitePages pages = PagesOf(path);
  file.cut = file.bytes < pages.size * pages.count;
  fs::path whole = path;
  // SQLite would fill a partial page with zeros, and read its rows with wrong values.
  if (file.cut && file.bytes % pages.size != 0) {
    TG_ASSIGN_OR_RETURN(TemporaryPath folder, TemporaryPath::MakeFolder());
    whole = fs::path(file.scratch.emplace(std::move(folder)).path()) / "whole-pages.sqlite";
    std::ofstream copy(whole, std::ios::binary);
    copy << std::ifstream(path, std::ios::binary).rdbuf() << std::flush;
    fs::resize_file(whole, file.bytes / pages.size * pages.size, error);
    if (!copy || error)
      return InputError("cannot_write",
                        "it is cut off, and there is no room to copy it in " + file.scratch->path() + "; set TMPDIR");
  }

  sqlite3* opened = nullptr;
  // The path is made absolute so that SQLite cannot take it for a URI.
  const int result =
      sqlite3_open_v2(fs::absolute(whole).c_str(), &opened, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr);
  file.database.reset(opened);
  if (result != SQLITE_OK) return InputError("unreadable_input", sqlite3_errstr(result));
  sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, static_cast<int>(Limits().record_bytes));
  // Views are disabled because one could run for ever. WRITABLE_SCHEMA lets SQLite read a file that is cut off.
  sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_db_config(opened, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
  return file;
}

}  // namespace tracegraph::nsight
