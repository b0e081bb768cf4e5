#include "schema/system.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>

#include "schema/options.h"

namespace tracegraph::schema {
namespace {

namespace fs = std::filesystem;

std::optional<double> QuotaOf(const fs::path& group) {
  std::vector<std::string> words = Split(FirstLineOf(group / "cpu.max"), ' ');
  if (words.size() != 2) words = {FirstLineOf(group / "cpu.cfs_quota_us"), FirstLineOf(group / "cpu.cfs_period_us")};
  const int64_t quota = ParseInteger(words[0]).value_or(0);
  const int64_t period = ParseInteger(words[1]).value_or(0);
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<double>(quota) / static_cast<double>(period);
}

}  // namespace

std::string ReadTextFile(const fs::path& path) {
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

std::string FirstLineOf(const fs::path& path) {
  const std::string text = ReadTextFile(path);
  return text.substr(0, text.find('\n'));
}

std::string IdentityOfFile(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino) : "";
}

std::optional<ProcessStatus> StatusOfProcess(int pid) {
  // The fields after the name, which is in brackets and may itself hold spaces and brackets.
  enum Column : uint8_t { kState = 0, kParent = 1, kThreads = 17, kStartTime = 19 };
  const std::string stat = ReadTextFile("/proc/" + std::to_string(pid) + "/stat");
  const size_t name_start = stat.find('(') + 1;
  const size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const std::vector<std::string> fields = Split(std::string_view(stat).substr(name_end + 2), ' ');
  // A process whose main thread alone has ended shows as a zombie too.
  if (fields.size() <= kStartTime || (fields[kState] == "Z" && fields[kThreads] == "1")) return std::nullopt;
  return ProcessStatus{.parent = static_cast<int>(ParseInteger(fields[kParent]).value_or(0)),
                       .name = stat.substr(name_start, name_end - name_start),
                       .start_ticks = ParseInteger(fields[kStartTime]).value_or(0)};
}

std::vector<std::string> EnvironmentOfProcess(int pid) {
  return Split(ReadTextFile("/proc/" + std::to_string(pid) + "/environ"), '\0');
}

bool HandlesSignal(int pid, int signal) {
  constexpr std::string_view kLabel = "SigCgt:";  // A mask in hexadecimal, whose lowest bit is signal 1.
  for (const std::string& line : Split(ReadTextFile("/proc/" + std::to_string(pid) + "/status"), '\n')) {
    if (!line.starts_with(kLabel)) continue;
    const uint64_t caught = std::strtoull(line.c_str() + kLabel.size(), nullptr, 16);
    return ((caught >> (signal - 1)) & 1U) != 0;
  }
  return false;
}

double UsableCores() {
  cpu_set_t mask;
  const bool has_mask = sched_getaffinity(getpid(), sizeof(mask), &mask) == 0;
  auto cores = static_cast<double>(has_mask ? CPU_COUNT(&mask) : sysconf(_SC_NPROCESSORS_ONLN));
  for (const std::string& line : Split(ReadTextFile("/proc/self/cgroup"), '\n')) {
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

}  // namespace tracegraph::schema
