// Runs a program under the library, and gathers what the library said.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/cli/process/child_process.h"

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
  std::string miss;                // Why the step never came, ending in a command that lacks the program.
  std::string write_failure;       // Why a dump could not be written.
  std::string nested_folder;       // Where a `tracegraph run` inside the program captured to.
  Processes detached;              // Of the program, and still running. Looked for only if there is no dump.
  bool stopped_torchrun = false;
};

// `spec.environment` holds the TRACEGRAPH_* variables; this adds what loads the library. With `grace`, the program is
// ended when the library asks for that.
absl::StatusOr<Captured> Capture(ChildSpec spec, const std::string& folder,
                                 std::optional<std::chrono::nanoseconds> grace);

}  // namespace tracegraph::cli
