// Runs a program with the capture library injected, and collects the notes that the library leaves.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/cli/process/child_process.h"

namespace tracegraph::cli {

// The path of a file in the `lib` folder beside tracegraph's `bin`.
absl::StatusOr<std::string> FindInstalled(const std::string& name);

// The injection variables that name another tool's library, with their values.
std::map<std::string, std::string> OtherInjectedTools();
inline constexpr const char* kLibraryName = "libtracegraph_inject.so";

struct Captured {
  ChildResult child;
  bool loaded = false;  // The library started in some process.
  bool left_to_other_ranks = false;
  std::vector<std::string> dumps;  // The dumps written by this process's descendants.
  std::string miss;                // Why the step was never captured. Ends in a suggested command, without the program.
  std::string write_failure;       // Why a dump could not be written.
  std::string nested_folder;       // Where a `tracegraph run` inside the program captured to.
  Processes detached;              // The program's processes that are still running. Set only if there is no dump.
  bool stopped_torchrun = false;
};

// `spec.environment` holds the TRACEGRAPH_* variables, and Capture adds those that load the library. With `grace`, the
// program is stopped when the library asks for that.
absl::StatusOr<Captured> Capture(ChildSpec spec, const std::string& folder,
                                 std::optional<std::chrono::nanoseconds> grace);

}  // namespace tracegraph::cli
