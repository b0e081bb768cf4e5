#include "inject/capture/process_info.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <string_view>

#include "schema/options.h"
#include "schema/system.h"

namespace tracegraph::inject {
namespace {

namespace fs = std::filesystem;

using schema::FirstLineOf;
using schema::Split;

std::optional<std::string> VersionInFileName(const std::string& library) {
  constexpr std::string_view kStem = "libcuda.so.";
  std::error_code ignored;
  const std::string name = fs::canonical(library, ignored).filename();
  if (!name.starts_with(kStem) || name.find('.', kStem.size()) == std::string::npos) return std::nullopt;
  return name.substr(kStem.size());
}

}  // namespace

std::vector<std::string> CommandLine() { return Split(schema::ReadTextFile("/proc/self/cmdline"), '\0'); }

std::string HostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string BootId() { return FirstLineOf("/proc/sys/kernel/random/boot_id"); }

ThreadTimes ThreadTimes::Now() {
  ThreadTimes times{std::chrono::steady_clock::now()};
  std::error_code error;
  for (fs::directory_iterator task("/proc/self/task", error), end; !error && task != end; task.increment(error)) {
    if (FirstLineOf(task->path() / "comm") == "tracegraph") continue;
    std::optional<int64_t>& busy = times.busy_ns[task->path().filename()];
    const std::vector<std::string> words = Split(FirstLineOf(task->path() / "schedstat"), ' ');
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

std::string ThreadName(uint32_t tid) { return FirstLineOf("/proc/self/task/" + std::to_string(tid) + "/comm"); }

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
  if (const std::string module = FirstLineOf("/sys/module/nvidia/version"); !module.empty()) driver.version = module;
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
