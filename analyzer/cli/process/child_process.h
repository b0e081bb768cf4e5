// Runs a program as if the user had: same terminal, same process group, same signals.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/cli/process/program_tree.h"

namespace tracegraph::cli {

struct StopPolicy {
  std::function<std::optional<StopRequest>()> ask;  // If set, called every few milliseconds.
  std::chrono::nanoseconds grace{};
  std::string mark;  // A NAME=VALUE that the program's processes inherit, and no others.
  // Called once, if the program is still running a few seconds into the grace period.
  std::function<void()> on_slow_end;
};

struct ChildSpec {
  std::vector<std::string> command;
  // Changes to our environment. nullopt removes a variable.
  std::map<std::string, std::optional<std::string>> environment;
  bool quiet = false;      // Discard the program's standard output.
  std::string error_file;  // If set, standard error goes to this file.
  std::string log_file;    // If set, standard output and error go to this file.
  StopPolicy stop;
};

struct ChildResult {
  int status = 0;     // As a shell would give it: 128 + N after signal N.
  int signal = 0;     // The signal that the program died of, or 0.
  int interrupt = 0;  // An interrupt that tracegraph received during the run, whether or not the program survived it.
  bool stopped = false;      // tracegraph stopped the program.
  int failure_in_grace = 0;  // The status after that stop, unless it was success or our SIGTERM.
  Processes killed;          // Processes that outlasted the grace period and got SIGKILL.
  int start_error = 0;       // The errno, if the program could not be started.
};

// Each signal that tracegraph receives while the program runs reaches the program exactly once.
ChildResult RunChild(const ChildSpec& spec);

// Runs a helper program and returns its status. An interrupt ends this process as well.
int RunTool(const ChildSpec& spec);

// For a program that may outlive us, such as a browser. Returns whether it could be started, and does not wait for it.
bool StartDetached(std::vector<std::string> command);

// The path of an executable on PATH.
std::optional<std::string> FindProgram(const std::string& name);

}  // namespace tracegraph::cli
