// The folder that `run` captures into. Launchers of one job share it; another job's dumps are never mixed in.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/base/error.h"
#include "schema/job.h"

namespace tracegraph::cli {

class RunFolder {
 public:
  // Without `path` it makes a new folder. With `force` it accepts one that holds another job's dumps.
  static absl::StatusOr<RunFolder> Prepare(const std::optional<std::string>& path, const schema::Placement& placement,
                                           bool force);

  const std::string& path() const { return path_; }

  // Whether any dump has appeared since Prepare.
  bool HasNewDumps() const;
  // The subfolders with new dumps, the oldest first.
  std::vector<std::string> LaterCaptures() const;

  // Removes another job's dumps. Call it only once there are new dumps to replace them.
  void RemoveReplacedDumps() const;
  void RemoveIfUnused() const;

 private:
  std::string path_;
  bool made_ = false;
  std::vector<std::string> before_;
  std::vector<std::string> replaced_;
};

// A folder of runs. With `force`, an earlier set's dumps are removed once the first new run has succeeded.
class RunSet {
 public:
  static absl::StatusOr<RunSet> Prepare(const std::string& path, size_t runs, const schema::Placement& placement,
                                        bool force);
  RunSet(RunSet&&) = default;
  RunSet& operator=(RunSet&&) = default;
  ~RunSet();  // Removes the folders that stayed empty.

  const RunFolder& folder(size_t run) const { return folders_[run + 1]; }
  void RemoveReplacedDumps() const;

 private:
  RunSet() = default;

  std::vector<RunFolder> folders_;  // The set's own folder, then each run's, then any others that hold dumps.
};

// A folder name that does not exist yet, or that belongs to this job.
std::string NewFolderName(const schema::Placement& placement);

}  // namespace tracegraph::cli
