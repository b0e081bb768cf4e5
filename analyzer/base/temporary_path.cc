#include "analyzer/base/temporary_path.h"

#include <absl/cleanup/cleanup.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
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

// Sized for 256 reading threads with one path each, plus a few for the main thread.
std::array<std::atomic<const char*>, 320> live_paths{};
std::atomic<bool> process_is_ending = false;

// Uses only system calls, since std::filesystem allocates and this runs in a signal handler. Retries because another
// thread may still be adding files.
void RemoveTree(int parent, const char* name) {  // NOLINT(misc-no-recursion): our folders are two levels deep.
  constexpr int kAttempts = 4;
  for (int attempt = 0; attempt < kAttempts && unlinkat(parent, name, 0) != 0; ++attempt) {
    const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) return;
    alignas(dirent64) std::array<char, 2048> entries{};
    for (ssize_t size = 0; (size = syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0;) {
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
  // If the signal handler is running on another thread, it may be reading the old path or may have missed the new one,
  // so wait here for the process to end.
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
  // Block signals between creating the folder and registering it for removal.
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
