// What the library tells `tracegraph run`, and how the processes of a job agree to stop. Both go through small files,
// which work across containers and hosts. Without `run`, the library tells the user and ends the program itself.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "inject/capture/worker.h"

namespace tracegraph::inject {

// Returns false if there is no `run` to leave it for. `kind` is one of the prefixes in schema/job.h.
bool LeaveNote(std::string_view kind, std::string_view text = {});

// `message` ends in a suggested command that lacks the program. Where several processes miss, `run` shows the one
// with the highest `weight`.
void ReportMiss(const std::string& message, int64_t weight);

// Under `--stop-after`, a process holds a file in the output folder from its first update until its dump is finished.
// Nobody stops while one of the job's is there, since a rank that ends takes the others with it.
class StopBarrier {
 public:
  StopBarrier(std::filesystem::path folder, std::string_view job, std::string_view process);

  void Hold() const;
  void Release() const;

  // Waits for the other processes, then ends the program. Does nothing if the program begins to exit by itself.
  void WaitAndStop(Deadline deadline, const std::atomic<bool>& exiting) const;

 private:
  bool AnyHeld() const;

  std::filesystem::path folder_;
  std::string prefix_;
  std::filesystem::path own_;
};

}  // namespace tracegraph::inject
