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

// Containers' default policies allow close_range and refuse unshare; kernels before 5.9 have only unshare. Where both
// fail, the writer's check before each write is what protects the program.
void LeaveProgramsTable() {
#ifdef __SANITIZE_THREAD__
  return;  // It knows of one table only, and takes equal numbers in two for a race.
#endif
  constexpr int kCloseRange = 436;  // On every architecture. Older C libraries do not name it.
  constexpr unsigned kUnshareFirst = 2;
  if (syscall(kCloseRange, STDERR_FILENO + 1, ~0U, kUnshareFirst) == 0 || unshare(CLONE_FILES) != 0) return;
  // Our copies would keep the program's pipes open and its locks held.
  for (const fs::path& link : DescriptorsIn("/proc/thread-self/fd")) {
    const int64_t descriptor = schema::ParseInteger(link.filename().string()).value_or(0);
    if (descriptor > STDERR_FILENO) close(static_cast<int>(descriptor));
  }
}

// We are loaded at the program's first NVTX or CUDA call. If it started without standard error, the first file that it
// opened has that number by then, and the system does not record which it was. So, without `run`, a regular file needs
// some sign.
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
  const bool inherited = fcntl(STDERR_FILENO, F_GETFD) == 0;  // Not one that exec would have closed.
  if (given ? *given == schema::IdentityOfFile("/proc/self/fd/2") : inherited && LooksRedirected())
    standard_error = FileIdentity::Of(STDERR_FILENO);
}

bool HasStandardError() { return standard_error && FileIdentity::Of(STDERR_FILENO) == standard_error; }

}  // namespace tracegraph::inject
