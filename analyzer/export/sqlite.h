// The chosen steps as a SQLite database.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "analyzer/results/queries/queries.h"

namespace tracegraph {

struct SqlTable {
  std::string_view name;
  std::string_view kind;  // The query kind whose rows and fields it has.
};

inline constexpr auto kSqlTables = std::to_array<SqlTable>({{"steps", "updates"},
                                                            {"spans", "slowest"},
                                                            {"calls", "calls"},
                                                            {"kernel_runs", "kernel-runs"},
                                                            {"allocations", "memory"},
                                                            {"findings", "findings"}});

// Makes the file `path`, with those tables and one of the `gaps`. Each column's meaning is a comment in the schema.
absl::Status WriteSqlite(const DiagnosedAnalysis& analysis, const Speller& spell, const std::string& path);

}  // namespace tracegraph
