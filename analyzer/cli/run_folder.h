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

  // Whether any dump has appeared since.
  bool HasNewDumps() const;

  // The other job's dumps go only once there is something to replace them.
  void RemoveReplacedDumps() const;
  void RemoveIfUnused() const;

 private:
  std::string path_;
  bool made_ = false;
  std::vector<std::string> before_;
  std::vector<std::string> replaced_;
};

// A folder of runs. With `force`, those of an earlier set go once the first new one has succeeded.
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

  std::vector<RunFolder> folders_;  // The set's own, those of its runs, and any others that hold dumps.
};

// One that does not exist yet, or is this job's.
std::string NewFolderName(const schema::Placement& placement);

}  // namespace tracegraph::cli
