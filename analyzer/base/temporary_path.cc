#include "analyzer/base/temporary_path.h"

#include <absl/cleanup/cleanup.h>
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <utility>

#include "schema/options.h"

namespace tracegraph {
namespace {

// Each of at most 256 reading threads has one at a time, and the main thread a few.
std::array<std::atomic<const char*>, 320> live_paths{};
std::atomic<bool> process_is_ending = false;

// Uses system calls alone, since std::filesystem allocates. Another thread may still be adding files, so it tries
// again.
void RemoveTree(int parent, const char* name) {  // NOLINT(misc-no-recursion): our folders are two levels deep.
  constexpr int kAttempts = 4;
  for (int attempt = 0; attempt < kAttempts && unlinkat(parent, name, 0) != 0; ++attempt) {
    const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) return;
    alignas(dirent64) std::array<char, 2048> entries{};
    for (ssize_t size = 0; (size = getdents64(folder, entries.data(), entries.size())) > 0;) {
      for (ssize_t at = 0; at < size;) {
        const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
        if (const std::string_view each = entry->d_name; each != "." && each != "..") RemoveTree(folder, entry->d_name);
        at += entry->d_reclen;
      }
    }
    close(folder);
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0) return;
  }
}

void ReplaceLivePath(const char* old, const char* now) {
  for (std::atomic<const char*>& slot : live_paths) {
    if (const char* expected = old; slot.compare_exchange_strong(expected, now)) break;
  }
  // The handler, on another thread, may be reading the old path, or may have passed the new one.
  while (process_is_ending) pause();
}

}  // namespace

TemporaryPath::TemporaryPath(std::string path) : path_(std::make_unique<const std::string>(std::move(path))) {
  ReplaceLivePath(nullptr, path_->c_str());
}

absl::StatusOr<TemporaryPath> TemporaryPath::MakeFolder() {
  const std::string parent = schema::GetVariable("TMPDIR").value_or("/tmp");
  std::error_code ignored;
  std::string path = std::filesystem::absolute(parent, ignored) / "tracegraph-XXXXXX";
  // A signal must not come between making the folder and listing it.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  const absl::Cleanup unblock = [&before] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  if (mkdtemp(path.data()) != nullptr) return TemporaryPath(path);
  return InputError("cannot_write", "cannot make a folder in " + parent + ": " +
                                        std::generic_category().message(errno) + "; set TMPDIR");
}

TemporaryPath::~TemporaryPath() {
  if (!path_) return;
  RemoveTree(AT_FDCWD, path_->c_str());
  ReplaceLivePath(path_->c_str(), nullptr);
}

void RemoveTemporaryPaths() {
  process_is_ending = true;
  for (const std::atomic<const char*>& slot : live_paths) {
    if (const char* path = slot) RemoveTree(AT_FDCWD, path);
  }
}

}  // namespace tracegraph
