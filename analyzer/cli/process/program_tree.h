// The processes that a program has started, and how `--stop-after` ends them.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schema/system.h"

namespace tracegraph::cli {

using Processes = std::map<pid_t, schema::ProcessStatus>;

// The processes that were started with `variable`, as NAME=VALUE, in their environment.
Processes ProcessesWith(const std::string& variable);

// Tracks the program's processes. tracegraph may have other children: a shell can exec it with a `tee` or a sidecar
// already running.
class ProgramTree {
 public:
  ProgramTree() = default;
  // Construct this just before the program starts. `mark` is a NAME=VALUE in the program's environment.
  explicit ProgramTree(std::string mark);

  void Started(pid_t program, pid_t witness);

  // The program, its descendants, and their orphans, which are reparented to tracegraph if it is a subreaper.
  Processes Living();

 private:
  std::string mark_;
  std::set<pid_t> bystanders_;
  pid_t witness_ = -1;
  std::set<pid_t> known_;
};

struct StopRequest {
  std::set<pid_t> finished;              // Processes that have run all the requested steps.
  std::set<pid_t> others;                // Processes that loaded the library, such as other ranks and data loaders.
  std::map<pid_t, int64_t> steps_since;  // How many more steps each process has begun since it finished.
};

// Sends each process one SIGTERM, in an order that lets a checkpoint finish:
// 1. The trainers and their launchers get it at once. A launcher that handles it, as torchrun does, is trusted to pass
//    it on to a trainer that handles it too, since a second one often means "quit now".
// 2. If such a trainer goes on with its steps, the launcher has not passed it on, and we send it.
// 3. The rest, such as data loaders and the `tee` of a pipeline, get it once the trainers have ended.
// At the end of the grace comes SIGKILL.
class Shutdown {
 public:
  Shutdown(ProgramTree& tree, pid_t program, const StopRequest& request, std::chrono::nanoseconds grace);

  // Sends what is due. Returns false once no process is left, or those left cannot be killed.
  bool Advance(const StopRequest& request);

  std::chrono::nanoseconds elapsed() const { return std::chrono::steady_clock::now() - began_; }
  const Processes& killed() const { return killed_; }

 private:
  bool GoesOn(pid_t pid, const StopRequest& request);
  void Terminate(pid_t pid);

  ProgramTree& tree_;
  std::chrono::nanoseconds grace_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::set<pid_t> trainers_;
  // Each trainer's step count when its launcher should have passed the signal on.
  std::map<pid_t, int64_t> steps_when_told_;
  std::optional<std::chrono::nanoseconds> trainers_ended_;
  std::set<pid_t> terminated_;
  Processes killed_;
};

}  // namespace tracegraph::cli
