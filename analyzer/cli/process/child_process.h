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
  std::string mark;                   // A NAME=VALUE that the program's processes inherit, and no others.
  std::function<void()> on_slow_end;  // Called once, if the program is still there some seconds into the grace.
};

struct ChildSpec {
  std::vector<std::string> command;
  std::map<std::string, std::optional<std::string>> environment;  // Changes to ours; no value removes a variable.
  bool quiet = false;                                             // Discard its standard output.
  std::string error_file;                                         // If set, its standard error goes here.
  std::string log_file;                                           // If set, both go here.
  StopPolicy stop;
};

struct ChildResult {
  int status = 0;            // As a shell would give it: 128 + N after signal N.
  int signal = 0;            // That it died of.
  int interrupt = 0;         // A signal that came meanwhile and asks us to end too, whatever the program made of it.
  bool stopped = false;      // We ended it.
  int failure_in_grace = 0;  // The status that it then ended with, unless that was success or our SIGTERM.
  Processes killed;          // Those that outlasted the grace.
  int start_error = 0;       // The errno, if it could not be started.
};

// Each signal that we get meanwhile reaches the program once.
ChildResult RunChild(const ChildSpec& spec);

// For a program that only serves us: an interrupt ends this process as well. Returns the status.
int RunTool(const ChildSpec& spec);

// For a program that may outlive us, such as a browser. Returns whether it could be started, and does not wait for it.
bool StartDetached(std::vector<std::string> command);

// The path of an executable on PATH.
std::optional<std::string> FindProgram(const std::string& name);

}  // namespace tracegraph::cli
