#include "inject/capture/descriptors.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "inject/capture/guard.h"
#include "inject/capture/worker.h"
#include "schema/enum_names.h"
#include "schema/job.h"
#include "schema/options.h"
#include "schema/system.h"

namespace tracegraph::inject {
namespace {

namespace fs = std::filesystem;

thread_local bool has_own_table = false;
std::optional<FileIdentity> standard_error;

std::vector<fs::path> DescriptorsIn(const fs::path& folder) {
  std::vector<fs::path> links;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
    links.push_back(entry->path());
  return links;
}

// Gives this thread its own descriptor table. Containers' default seccomp policies allow close_range and refuse
// unshare, and kernels before 5.9 have only unshare. Where both fail, RecordWriter's check before each write protects
// the program.
void LeaveProgramsTable() {
#ifdef __SANITIZE_THREAD__
  return;  // ThreadSanitizer assumes one descriptor table, and reports equal numbers in two tables as a race.
#endif
  constexpr int kCloseRange = 436;  // The syscall number on every architecture. Older C libraries do not name it.
  constexpr unsigned kUnshareFirst = 2;
  if (syscall(kCloseRange, STDERR_FILENO + 1, ~0U, kUnshareFirst) == 0 || unshare(CLONE_FILES) != 0) return;
  // Close the copied descriptors, which would keep the program's pipes open and its file locks held.
  for (const fs::path& link : DescriptorsIn("/proc/thread-self/fd")) {
    const int64_t descriptor = schema::ParseInteger(link.filename().string()).value_or(0);
    if (descriptor > STDERR_FILENO) close(static_cast<int>(descriptor));
  }
}

// Guesses whether descriptor 2 really is standard error. The library loads at the program's first NVTX or CUDA call. If
// the program started without standard error, the first file that it opened has that number by then, and the kernel
// does not record which case it is. So without `tracegraph run`, a regular file must be shared with the parent or
// standard output, or be named like a log.
bool LooksRedirected() {
  const fs::path own = "/proc/self/fd/2";
  std::error_code ignored;
  if (!fs::is_regular_file(own, ignored)) return true;
  std::vector<fs::path> others = DescriptorsIn("/proc/" + std::to_string(getppid()) + "/fd");
  others.emplace_back("/proc/self/fd/1");
  if (std::ranges::any_of(others, [&](const fs::path& other) { return fs::equivalent(own, other, ignored); }))
    return true;
  const fs::path file = fs::read_symlink(own, ignored);
  constexpr auto kLogNames = schema::Names(".log", ".err", ".out", "log", "err", "stderr", "error", "errors");
  return std::ranges::any_of(
      kLogNames, [&file](std::string_view name) { return file.extension() == name || file.stem() == name; });
}

}  // namespace

void WithOwnDescriptors(const std::function<void()>& body) {
  const auto done = std::make_shared<Latch>();
  const bool started = !has_own_table && StartThread([&body, done] {
    has_own_table = true;
    Guarded(LeaveProgramsTable);
    Guarded(body);
    done->Set();
  });
  started ? done->Wait() : body();
}

std::optional<FileIdentity> FileIdentity::Of(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino};
}

void NoteStandardError() {
  const std::optional<std::string> given = schema::GetVariable(schema::kStderrVariable);
  // A descriptor with FD_CLOEXEC cannot have been inherited.
  const bool inherited = fcntl(STDERR_FILENO, F_GETFD) == 0;
  if (given ? *given == schema::IdentityOfFile("/proc/self/fd/2") : inherited && LooksRedirected())
    standard_error = FileIdentity::Of(STDERR_FILENO);
}

bool HasStandardError() { return standard_error && FileIdentity::Of(STDERR_FILENO) == standard_error; }

}  // namespace tracegraph::inject
