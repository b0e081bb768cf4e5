// How the processes of a job agree to stop under `--stop-after`. Each holds a file in the output folder from its first
// step until its dump is finished. Nobody stops while another's is there, since a rank that ends takes the rest
// along.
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

// How likely a process's steps are the job's. It leaves the stopping to any process of an earlier standing.
enum class Standing : uint8_t {
  kTrainer,
  kSpawned,  // The program started it from its own executable, and it has not started CUDA.
  kLoader,   // That, and its ranges have a name that a data loader would use.
};

// All of it opens files, so call it through WithOwnDescriptors.
class StopBarrier {
 public:
  StopBarrier(std::filesystem::path folder, const schema::Placement& placement, std::string_view process);

  // Again, if the standing changes.
  void Hold(Standing standing);
  void Release() const;

  // Waits for the other processes. Returns false if the program is not ours to stop, or begins to exit by itself.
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
