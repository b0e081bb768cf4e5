#include "inject/capture/process_info.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <filesystem>
#include <string_view>

#include "inject/capture/descriptors.h"
#include "schema/options.h"
#include "schema/redact.h"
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

std::optional<std::string> ModuleVersion() {
  const std::string version = FirstLineOf("/sys/module/nvidia/version");
  return version.empty() ? std::nullopt : std::optional(version);
}

std::vector<std::string> Arguments() { return Split(schema::ReadTextFile("/proc/self/cmdline"), '\0'); }

bool IsDriver(const std::string& library) { return fs::path(library).filename().string().starts_with("libcuda.so"); }

void AddSitePackages(const fs::path& prefix, std::vector<std::string>& folders) {
  glob_t found{};
  if (glob((prefix / "lib/python3*/*-packages").c_str(), 0, nullptr, &found) == 0)
    folders.insert(folders.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
}

}  // namespace

std::vector<std::string> CommandLine() { return schema::Redacted(Arguments()); }

std::string HostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string BootId() { return FirstLineOf("/proc/sys/kernel/random/boot_id"); }

std::string FileStem(const schema::Placement& placement) {
  const std::string rank = placement.rank ? "rank" + std::to_string(*placement.rank) + "-" : "";
  return rank + schema::FileNamePart(HostName()) + "-" + std::to_string(getpid());
}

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
  // The kernel steps schedstat only at a timer tick or a context switch, so a shorter span is too coarse.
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

std::vector<std::string> PythonFolders() {
  if (dlsym(RTLD_DEFAULT, "Py_IsInitialized") == nullptr) return {};
  std::vector<std::string> folders = Split(schema::GetVariable("PYTHONPATH").value_or(""), ':');
  // A virtual environment's interpreter is a symbolic link, which /proc/self/exe has resolved. The link's path is in
  // argv[0] after a #! line, and in AT_EXECFN after a search of PATH.
  const std::vector<std::string> arguments = Arguments();
  std::error_code ignored;
  for (const fs::path& program : {fs::path(arguments.empty() ? "" : arguments.front()),
                                  fs::path(std::bit_cast<const char*>(getauxval(AT_EXECFN)))}) {
    if (program.has_parent_path()) AddSitePackages(program.parent_path() / "..", folders);
  }
  // The paths of loaded extension modules show the package folders in use, however they were configured.
  for (const std::string& library : LoadedLibraries()) {
    constexpr std::string_view kEnding = "-packages/";
    if (const size_t at = library.find(kEnding); at != std::string::npos)
      folders.push_back(library.substr(0, at + kEnding.size()));
  }
  AddSitePackages(fs::path(schema::GetVariable("HOME").value_or("/")) / ".local", folders);
  AddSitePackages(fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path(), folders);
  AddSitePackages("/usr/local", folders);
  std::erase_if(folders, [&ignored](const fs::path& folder) { return !fs::is_directory(folder / "nvidia", ignored); });
  return folders;
}

bool SpawnedByProgram() {
  std::error_code ignored;
  if (!fs::equivalent("/proc/self/exe", "/proc/" + std::to_string(getppid()) + "/exe", ignored)) return false;
  const auto rank_in = [](const std::vector<std::string>& variables) {
    const auto found = std::ranges::find_if(variables, [](std::string_view each) { return each.starts_with("RANK="); });
    return found != variables.end() ? *found : "";
  };
  const auto loads_us = [](std::string_view each) { return each.find("libtracegraph_inject") != std::string::npos; };
  const std::vector<std::string> parents = schema::EnvironmentOfProcess(getppid());
  return std::ranges::any_of(parents, loads_us) && rank_in(parents) == rank_in(schema::EnvironmentOfProcess(getpid()));
}

// libcuda's own version comes first: with forward compatibility it is newer than the kernel module's.
std::optional<std::string> DriverVersion() {
  for (const std::string& path : LoadedLibraries()) {
    if (std::optional<std::string> version = IsDriver(path) ? VersionInFileName(path) : std::nullopt) return version;
  }
  return ModuleVersion();
}

DriverInfo FindDriver() {
  DriverInfo driver;
  driver.present = access("/proc/driver/nvidia/version", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
  driver.version = ModuleVersion();
  if (!driver.version) driver.version = DriverVersion();
  for (const std::string& path : LoadedLibraries()) {
    if (!IsDriver(path)) continue;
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

bool OnlyOwnThreadsRemain() {
  // The kernel empties this link when the main thread ends. Asking needs no descriptor.
  std::error_code error;
  if (!std::filesystem::read_symlink("/proc/self/exe", error).empty()) return false;
  bool only = false;
  WithOwnDescriptors([&] {
    const std::filesystem::directory_iterator tasks("/proc/self/task", error);
    only = !error && std::ranges::all_of(tasks, [](const std::filesystem::path& task) {
      return task.filename() == std::to_string(getpid()) || schema::FirstLineOf(task / "comm") == "tracegraph";
    });
  });
  return only;
}

}  // namespace tracegraph::inject
