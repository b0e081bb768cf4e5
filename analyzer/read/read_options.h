#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "analyzer/base/error.h"
#include "analyzer/trace/limits.h"

namespace tracegraph {

struct ReadOptions {
  Limits limits;
  std::string nsight_dir;  // A folder of Nsight reports to attach to the trace, or empty.
  // Makes a SQLite export of a .nsys-rep, or explains how to.
  std::function<absl::Status(const std::string& report, const std::string& database)> export_report;
  bool can_export = false;
  bool reads_binaries = true;  // Those that a dump names, for their source lines.
  size_t cycle = 0;            // Which profiling cycle of each process to read.
  bool is_bundle = false;
  size_t threads = 1;
  std::atomic<int64_t>* bytes_read = nullptr;  // If set, counts the bytes read from the files, as they are read.
};

}  // namespace tracegraph
