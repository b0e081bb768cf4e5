// Names the formats that people bring and that we do not read, each with the way to convert it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "analyzer/base/error.h"

namespace tracegraph {

struct ForeignFormat {
  std::string_view what;
  bool is_recording = true;  // False for an archive, which may hold anything.
};

// From the file's first bytes.
std::optional<ForeignFormat> ForeignFormatOf(std::string_view head);

// Fails if these are the tables of another profiler's SQLite database.
absl::Status RefuseOtherDatabases(const std::set<std::string>& tables);

}  // namespace tracegraph
