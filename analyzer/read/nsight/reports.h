// Reads the output of `nsys stats` as people have it: CSV, TSV, columns or a table; in any locale and unit; several
// reports and banner lines in one file; saved again by a spreadsheet.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/read/io/input.h"
#include "analyzer/read/nsight/report_header.h"
#include "analyzer/trace/trace.h"

namespace tracegraph::nsight {

// A row of any report. Columns that its report lacks keep their defaults.
struct Row {
  NameId name;
  Interval time;
  Stats stats;
  int64_t pid = 0;
  int64_t tid = 0;
  int64_t correlation = kUnknown;
  int64_t range_id = kUnknown;
  int64_t bytes = kUnknown;
  int64_t projected_ns = 0;
  int64_t ops = 0;
  Queue queue;
  NameId label;  // The name of the row's GPU or thread.
  std::array<int32_t, 3> grid{};
  std::array<int32_t, 3> block{};
  schema::MemoryKind source{};
  schema::MemoryKind destination{};
  bool failed = false;
};

using Rows = Table<Row>;

// The reports of one recording, from any number of files.
struct Reports {
  struct FromFile {
    std::string file;
    Rows rows;
  };

  const Rows& operator[](Report report) const;

  NamePool names;
  std::map<Report, FromFile> tables;
  std::vector<std::string> files;
  Faults faults;
  int64_t bad_rows = 0;
  std::string first_bad_row;
  int64_t rounded_sizes = 0;
  int64_t cut_names = 0;
  bool rounded_times = false;
};

// An empty file is a report with no data.
bool LooksLikeReport(std::string_view head);

// Fails with `unknown_format` if the file has only reports that tracegraph does not read, and with `ambiguous_input` if
// `reports` already holds the same report from another recording.
absl::Status ReadReports(Input& input, const std::string& file, Reports& reports);

}  // namespace tracegraph::nsight
