#include "inject/capture/process_info.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <string_view>

#include "schema/options.h"

namespace tracegraph::inject {
namespace {

namespace fs = std::filesystem;

std::string ReadSmallFile(const fs::path& path) {
  std::string text;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return text;
  std::array<char, 4096> block{};
  for (ssize_t got = 0; (got = read(descriptor, block.data(), block.size())) > 0;) {
    text.append(block.data(), static_cast<size_t>(got));
  }
  close(descriptor);
  return text;
}

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::string FirstLine(const fs::path& path) {
  const std::string text = ReadSmallFile(path);
  return text.substr(0, text.find('\n'));
}

std::optional<double> QuotaOf(const fs::path& group) {
  std::vector<std::string> words = Split(FirstLine(group / "cpu.max"), ' ');
  if (words.size() != 2) words = {FirstLine(group / "cpu.cfs_quota_us"), FirstLine(group / "cpu.cfs_period_us")};
  const int64_t quota = schema::ParseInteger(words[0]).value_or(0);
  const int64_t period = schema::ParseInteger(words[1]).value_or(0);
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<double>(quota) / static_cast<double>(period);
}

std::optional<std::string> VersionInFileName(const std::string& library) {
  constexpr std::string_view kStem = "libcuda.so.";
  std::error_code ignored;
  const std::string name = fs::canonical(library, ignored).filename();
  if (!name.starts_with(kStem) || name.find('.', kStem.size()) == std::string::npos) return std::nullopt;
  return name.substr(kStem.size());
}

}  // namespace

std::vector<std::string> CommandLine() { return Split(ReadSmallFile("/proc/self/cmdline"), '\0'); }

std::string HostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string BootId() { return FirstLine("/proc/sys/kernel/random/boot_id"); }

double UsableCores() {
  cpu_set_t mask;
  const bool has_mask = sched_getaffinity(getpid(), sizeof(mask), &mask) == 0;
  auto cores = static_cast<double>(has_mask ? CPU_COUNT(&mask) : sysconf(_SC_NPROCESSORS_ONLN));
  for (const std::string& line : Split(ReadSmallFile("/proc/self/cgroup"), '\n')) {
    const std::vector<std::string> parts = Split(line, ':');  // Number, controllers (none in version 2), path.
    if (parts.size() != 3 || (!parts[1].empty() && parts[1].find("cpu") == std::string::npos)) continue;
    const fs::path root = fs::path("/sys/fs/cgroup") / parts[1];
    for (fs::path group = fs::path(parts[2]).relative_path();; group = group.parent_path()) {
      cores = std::min(cores, QuotaOf(root / group).value_or(cores));
      if (group.empty()) break;
    }
  }
  return cores;
}

ThreadTimes ThreadTimes::Now() {
  ThreadTimes times{std::chrono::steady_clock::now()};
  std::error_code error;
  for (fs::directory_iterator task("/proc/self/task", error), end; !error && task != end; task.increment(error)) {
    if (FirstLine(task->path() / "comm") == "tracegraph") continue;
    std::optional<int64_t>& busy = times.busy_ns[task->path().filename()];
    const std::vector<std::string> words = Split(FirstLine(task->path() / "schedstat"), ' ');
    if (words.size() >= 2)
      busy = schema::ParseInteger(words[0]).value_or(0) + schema::ParseInteger(words[1]).value_or(0);
  }
  return times;
}

std::optional<double> ThreadTimes::BusySince(const ThreadTimes& earlier) const {
  // The kernel adds to these counts only at a tick or a switch.
  constexpr std::chrono::milliseconds kShortestSpan{20};
  if (earlier.busy_ns.empty() || taken - earlier.taken < kShortestSpan) return std::nullopt;
  int64_t total = 0;
  for (const auto& [tid, busy] : busy_ns) {
    const auto before = earlier.busy_ns.find(tid);
    total +=
        std::max<int64_t>(busy.value_or(0) - (before != earlier.busy_ns.end() ? before->second.value_or(0) : 0), 0);
  }
  if (total == 0) return std::nullopt;
  return std::round(100 * static_cast<double>(total) / static_cast<double>((taken - earlier.taken).count())) / 100;
}

std::string ThreadName(uint32_t tid) { return FirstLine("/proc/self/task/" + std::to_string(tid) + "/comm"); }

std::vector<std::string> LoadedLibraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* data) {
        try {
          if (info->dlpi_name != nullptr) static_cast<std::vector<std::string>*>(data)->emplace_back(info->dlpi_name);
        } catch (const std::bad_alloc&) {
          return 1;
        }
        return 0;
      },
      &paths);
  return paths;
}

DriverInfo FindDriver() {
  DriverInfo driver;
  driver.present = access("/proc/driver/nvidia/version", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
  if (const std::string module = FirstLine("/sys/module/nvidia/version"); !module.empty()) driver.version = module;
  for (const std::string& path : LoadedLibraries()) {
    if (!fs::path(path).filename().string().starts_with("libcuda.so")) continue;
    if (!driver.version) driver.version = VersionInFileName(path);
    void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    const auto get_version = reinterpret_cast<int (*)(int*)>(dlsym(library, "cuDriverGetVersion"));
    if (int version = 0; get_version != nullptr && get_version(&version) == 0) {
      driver.present = true;
      driver.cuda_version = std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
    }
  }
  return driver;
}

}  // namespace tracegraph::inject
