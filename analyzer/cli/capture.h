// Runs a program under the library, and gathers what the library said.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/cli/child_process.h"
#include "analyzer/trace/error.h"

namespace tracegraph::cli {

// A file in the `lib` folder beside our `bin`.
absl::StatusOr<std::string> FindInstalled(const std::string& name);

// The injection variables that name a library other than ours, and what they name.
std::map<std::string, std::string> OtherInjectedTools();
inline constexpr const char* kLibraryName = "libtracegraph_inject.so";

struct Captured {
  ChildResult child;
  bool loaded = false;  // The library started in some process.
  bool left_to_other_ranks = false;
  std::vector<std::string> dumps;  // Those that our own descendants wrote.
  std::string miss;                // Why the update never came, ending in a command that lacks the program.
};

// `spec.environment` holds the TRACEGRAPH_* variables; this adds what loads the library.
absl::StatusOr<Captured> Capture(ChildSpec spec, const std::string& folder, bool stops);

}  // namespace tracegraph::cli
