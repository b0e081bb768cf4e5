// Shared by `run` and `ab`: turns the capture flags into dumps in a folder, or into the reason why there are none.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "analyzer/cli/command.h"
#include "analyzer/cli/process/child_process.h"
#include "analyzer/cli/run_folder.h"

namespace tracegraph::cli {

std::span<const Flag> LaunchFlags();

struct Launched {
  ChildResult child;
  absl::Status missed;  // Why nothing was captured, or OK.
  std::string input;    // The path to analyse. Empty if nothing was captured, or if only other ranks capture.
  std::vector<std::string> later;  // The subfolders of later captures, the oldest first.
};

class Launcher {
 public:
  static absl::StatusOr<Launcher> From(const Args& args);

  const schema::CaptureOptions& options() const { return options_; }
  const schema::Placement& placement() const { return placement_; }
  std::optional<std::string> folder() const { return folder_.empty() ? std::nullopt : std::optional(folder_); }

  // `program` is the command as the user would type it, without credentials.
  absl::StatusOr<Launched> Run(ChildSpec spec, const RunFolder& folder, const std::string& program) const;

 private:
  std::map<std::string, std::optional<std::string>> environment_;
  schema::CaptureOptions options_;
  schema::Placement placement_;
  std::string folder_;
};

}  // namespace tracegraph::cli
