// What the library and the command both read from the system's small files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracegraph::schema {

// These two are empty if it cannot be read.
std::string ReadTextFile(const std::filesystem::path& path);
std::string FirstLineOf(const std::filesystem::path& path);

// A separator at the end starts no further part.
std::vector<std::string> Split(std::string_view text, char separator);

// DEVICE:INODE, or empty if there is no such file.
std::string IdentityOfFile(const std::filesystem::path& path);

struct ProcessStatus {
  int parent = 0;
  std::string name;
  int64_t start_ticks = 0;  // Since boot. With the pid, it names one process for good.
};

// Nothing if the process has ended, even if it has not been waited for.
std::optional<ProcessStatus> StatusOfProcess(int pid);

// NAME=VALUE, as the process was started with them. Empty if they cannot be read.
std::vector<std::string> EnvironmentOfProcess(int pid);

// Whether the process has a handler for the signal. False if it has ended.
bool HandlesSignal(int pid, int signal);

// The smaller of the affinity mask and the container's quota, which may be a fraction.
double UsableCores();

}  // namespace tracegraph::schema
