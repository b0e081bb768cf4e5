// How the processes of a job agree to stop under `--stop-after`. Each keeps a file in the output folder from its first
// step until its dump is finished. No process stops while another's file exists, since one rank's exit kills the rest.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "inject/capture/worker.h"
#include "schema/job.h"

namespace tracegraph::inject {

// How likely it is that a process's steps are the job's, most likely first. A process leaves stopping the job to any
// process with an earlier Standing.
enum class Standing : uint8_t {
  kTrainer,
  kSpawned,  // The program started this process from its own executable, and it has not started CUDA.
  kLoader,   // Like kSpawned, and its ranges have a name that a data loader would use.
};

// Every method opens files, so call them through WithOwnDescriptors.
class StopBarrier {
 public:
  StopBarrier(std::filesystem::path folder, const schema::Placement& placement, std::string_view process);

  // Creates this process's file. Call it again if the standing changes.
  void Hold(Standing standing);
  void Release() const;

  // Waits for the other processes. Returns false if stopping is up to another process, or if this one begins to exit by
  // itself.
  bool MayStop(Deadline deadline, const std::atomic<bool>& exiting) const;

 private:
  // The earliest standing among the processes that hold a file. Removes the files of those that are gone.
  std::optional<Standing> EarliestHolder() const;

  std::filesystem::path folder_;
  std::string prefix_;
  std::string rank_prefix_;  // Empty without a rank.
  std::filesystem::path own_;
  std::filesystem::file_time_type started_ = std::filesystem::file_time_type::clock::now();
  std::optional<Standing> standing_;
};

}  // namespace tracegraph::inject
