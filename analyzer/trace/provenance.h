// Where a trace came from. What its format does not record stays empty.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tracegraph {

struct Provenance {
  std::string format;
  std::string file;
  bool simulated = false;
  bool loader = false;              // The process may be a data loader that the program spawned.
  bool had_credentials = false;     // The file holds credentials, which were redacted from `command` and `tags`.
  std::optional<int64_t> base_ns;   // What to add to a time to get back to the source's clock.
  std::optional<int64_t> epoch_ns;  // The same for Unix time, where the format says. Digests do not store it.
  bool exported = false;            // It is our own Chrome export of another trace.
  std::string clock;                // Identifies the source's clock, if the input shows which traces share it.
  std::optional<std::string> phase;
  std::vector<std::string> command;
  std::map<std::string, std::string> tags;
  std::optional<std::string> time;
  std::optional<std::string> host;
  std::optional<int64_t> pid;
  std::optional<std::string> job;
  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;
  std::optional<std::string> driver_version;
  std::optional<std::string> cuda_version;
  std::optional<int64_t> cupti_version;
  std::optional<int64_t> warmup_steps;
  std::optional<double> cores;
  std::optional<int64_t> threads;
  std::optional<double> busy_threads;  // The mean number of running or runnable threads around the capture.
};

}  // namespace tracegraph
