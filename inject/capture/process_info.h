// Facts about this process and its machine, for a dump's provenance. The environment is never among them.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schema/job.h"

namespace tracegraph::inject {

// With credentials redacted.
std::vector<std::string> CommandLine();
std::string HostName();
std::string BootId();

// Names this process in the files of the output folder: its rank, its host and its pid.
std::string FileStem(const schema::Placement& placement);

// A snapshot of how long each of the program's threads has been running or runnable.
struct ThreadTimes {
  static ThreadTimes Now();

  // The mean number of running or runnable threads since `earlier`. Nullopt if the kernel does not report it.
  std::optional<double> BusySince(const ThreadTimes& earlier) const;

  std::chrono::steady_clock::time_point taken;
  std::map<std::string, std::optional<int64_t>> busy_ns;  // By thread id.
};

// Empty if the thread has ended.
std::string ThreadName(uint32_t tid);

// Paths of the shared objects in this process.
std::vector<std::string> LoadedLibraries();

// The folders that this process would import packages from. Empty unless it is Python.
std::vector<std::string> PythonFolders();

// Whether the captured program started this process from its own executable, and not as a rank.
bool SpawnedByProgram();

// Reads files only, so it is safe while the driver is starting.
std::optional<std::string> DriverVersion();

struct DriverInfo {
  bool present = false;
  std::optional<std::string> version;       // For example "580.65.06".
  std::optional<std::string> cuda_version;  // For example "13.0".
};

// Never loads or initialises the driver.
DriverInfo FindDriver();

// Whether the program's main thread has called pthread_exit, and its other threads have ended too. The process then
// lives only as long as the library's threads do.
bool OnlyOwnThreadsRemain();

}  // namespace tracegraph::inject
