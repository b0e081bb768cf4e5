// Reads Nsight Systems' SQLite export: read-only, and by column name, since its schema shifts between versions.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

inline bool LooksLikeSqlite(std::string_view head) { return head.starts_with("SQLite format 3"); }

// A report that only `nsys export` can read.
inline bool LooksLikeNsysRep(std::string_view head) { return head.starts_with("NVIDIA Tegra Profiler Report"); }

// One trace for each process, by pid. `path` must be a plain file.
absl::StatusOr<std::vector<Trace>> ReadNsightSqlite(const std::string& path, size_t threads = 1);

}  // namespace tracegraph
