// A file or a folder that is removed, with all it holds, when it goes out of scope or a signal ends the process.
#pragma once

#include <memory>
#include <string>

#include "analyzer/base/error.h"

namespace tracegraph {

class TemporaryPath {
 public:
  // `path` need not exist yet.
  explicit TemporaryPath(std::string path);
  // A new, private folder under TMPDIR.
  static absl::StatusOr<TemporaryPath> MakeFolder();

  TemporaryPath(TemporaryPath&&) noexcept = default;
  TemporaryPath& operator=(TemporaryPath&&) = delete;
  ~TemporaryPath();

  const std::string& path() const { return *path_; }

 private:
  std::unique_ptr<const std::string> path_;  // On the heap, since a signal handler holds its address.
};

// Removes every TemporaryPath. For a process that is about to end; safe in a signal handler.
void RemoveTemporaryPaths();

}  // namespace tracegraph
