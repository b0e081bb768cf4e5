#include "analyzer/cli/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>
#include <filesystem>
#include <functional>
#include <ranges>

#include "analyzer/base/format.h"
#include "analyzer/read/run_reader.h"
#include "schema/dump.h"
#include "schema/snap.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostRuns = 999;

// With those of later captures, which are in subfolders.
std::vector<std::string> DumpsIn(const std::string& folder) {
  std::vector<std::string> dumps;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry->path().string().ends_with(schema::kDumpSuffix)) dumps.push_back(entry->path());
    if (entry.depth() > 0 || !schema::IsLaterCaptureFolder(entry->path().filename().string()))
      entry.disable_recursion_pending();
  }
  std::ranges::sort(dumps);
  return dumps;
}

// A launcher may give every run the same name, so a dump of our own rank is from an earlier run too.
std::vector<std::string> OtherJobsDumps(const std::string& folder, const schema::Placement& placement) {
  std::vector<std::string> others;
  std::vector<std::string> dumps = DumpsIn(folder);
  for (const std::string& dump : dumps) {
    const absl::StatusOr<Provenance> theirs = ReadDumpProvenance(dump);
    if (!theirs.ok() || placement.job.empty() || theirs->job != placement.job) {
      others.push_back(dump);
    } else if (theirs->rank && theirs->rank == placement.rank) {
      return dumps;
    }
  }
  return others;
}

// A snap that was killed leaves its request, which a new job would obey. One that still waits holds the lock.
void RemoveStaleRequest(const std::string& path) {
  const int folder = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  if (flock(folder, LOCK_EX | LOCK_NB) == 0) unlinkat(folder, std::string(schema::kSnapRequestFile).c_str(), 0);
  close(folder);
}

}  // namespace

std::string NewFolderName(const schema::Placement& placement) {
  const time_t now = std::time(nullptr);
  tm parts{};
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
  const std::string stem = "tracegraph-" + (placement.job.empty() ? stamp.data() : schema::FileNamePart(placement.job));
  for (int copy = 1;; ++copy) {
    std::string name = copy == 1 ? stem : fmt::format("{}-{}", stem, copy);
    std::error_code error;
    const bool ours =
        placement.job.empty() ? fs::create_directory(name, error) : OtherJobsDumps(name, placement).empty();
    if (ours || (error && error != std::errc::file_exists)) return name;
  }
}

absl::StatusOr<RunFolder> RunFolder::Prepare(const std::optional<std::string>& path, const schema::Placement& placement,
                                             bool force) {
  RunFolder folder;
  folder.path_ = path ? *path : NewFolderName(placement);
  std::error_code error;
  folder.made_ = (fs::create_directories(folder.path_, error) || !path) && placement.job.empty();
  if (!error && access(folder.path_.c_str(), W_OK | X_OK) != 0) error.assign(errno, std::generic_category());
  if (error)
    return UsageError("cannot_write",
                      fmt::format("cannot write to {}: {}", schema::Printable(folder.path_), error.message()));

  folder.before_ = DumpsIn(folder.path_);
  folder.replaced_ = OtherJobsDumps(folder.path_, placement);
  if (!folder.replaced_.empty() && !force) {
    return UsageError("folder_in_use",
                      fmt::format("{} holds {} of another job; choose another folder, or replace them with --force",
                                  schema::Printable(folder.path_), Counted(std::ssize(folder.replaced_), "dump")));
  }
  RemoveStaleRequest(folder.path_);
  return folder;
}

bool RunFolder::HasNewDumps() const { return !std::ranges::includes(before_, DumpsIn(path_)); }

std::vector<std::string> RunFolder::LaterCaptures() const {
  std::vector<std::pair<fs::file_time_type, std::string>> found;
  for (const std::string& dump : DumpsIn(path_)) {
    std::error_code ignored;
    const fs::path parent = fs::path(dump).parent_path();
    if (!std::ranges::binary_search(before_, dump) && !fs::equivalent(parent, path_, ignored) &&
        (found.empty() || found.back().second != parent))
      found.emplace_back(fs::last_write_time(dump, ignored), parent);
  }
  std::ranges::sort(found);
  const auto folders = std::views::values(found);
  return {folders.begin(), folders.end()};
}

void RunFolder::RemoveReplacedDumps() const {
  for (const fs::path dump : replaced_) {
    unlink(dump.c_str());
    std::error_code ignored;
    if (!fs::equivalent(dump.parent_path(), path_, ignored)) rmdir(dump.parent_path().c_str());
  }
}

void RunFolder::RemoveIfUnused() const {
  if (made_) rmdir(path_.c_str());
}

absl::StatusOr<RunSet> RunSet::Prepare(const std::string& path, size_t runs, const schema::Placement& placement,
                                       bool force) {
  if (runs > kMostRuns) return UsageError("usage", fmt::format("a set has at most {} runs", kMostRuns));
  std::vector<std::string> paths = {path};
  for (size_t run = 1; run <= runs; ++run) paths.push_back(fs::path(path) / fmt::format("run-{:03}", run));
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
    if (std::ranges::count(paths, entry->path().string()) == 0 && !DumpsIn(entry->path()).empty())
      paths.push_back(entry->path());
  }
  RunSet set;
  for (const std::string& each : paths) {
    TG_ASSIGN_OR_RETURN(set.folders_.emplace_back(), RunFolder::Prepare(each, placement, force));
  }
  return set;
}

RunSet::~RunSet() { std::for_each(folders_.rbegin(), folders_.rend(), std::mem_fn(&RunFolder::RemoveIfUnused)); }

void RunSet::RemoveReplacedDumps() const {
  for (const RunFolder& folder : folders_) folder.RemoveReplacedDumps();
}

}  // namespace tracegraph::cli
