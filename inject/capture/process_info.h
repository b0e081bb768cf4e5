// Facts about this process and its machine, for a dump's provenance. The environment is never among them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tracegraph::inject {

std::vector<std::string> CommandLine();
std::string HostName();
std::string BootId();

// The smaller of the affinity mask and the container's quota, which may be a fraction.
double UsableCores();

// Without our own.
int64_t ThreadCount();

// Empty if the thread has ended.
std::string ThreadName(uint32_t tid);

// Paths of the shared objects in this process.
std::vector<std::string> LoadedLibraries();

struct DriverInfo {
  bool present = false;
  std::optional<std::string> version;       // "580.65.06"
  std::optional<std::string> cuda_version;  // "13.0"
};

// Never loads or initialises the driver.
DriverInfo FindDriver();

}  // namespace tracegraph::inject
