// Runs a program as if the user had: same terminal, same process group, same signals.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/trace/error.h"

namespace tracegraph::cli {

struct ChildSpec {
  std::vector<std::string> command;
  std::map<std::string, std::optional<std::string>> environment;  // Changes to ours; no value removes a variable.
  bool quiet = false;                                             // Discard its standard output.
  std::string error_file;                                         // If set, its standard error goes here.
  std::string log_file;                                           // If set, both go here.
  std::function<bool()> should_stop;  // Asked every few milliseconds. Once true, it and all its descendants are ended.
};

struct ChildResult {
  int status = 0;        // As a shell would give it: 128 + N after signal N.
  bool stopped = false;  // We ended it.
  int start_error = 0;   // The errno, if it could not be started.
};

// Signals sent to us meanwhile are passed on, except those from the terminal, which it gets by itself.
ChildResult RunChild(const ChildSpec& spec);

// The path of an executable on PATH.
std::optional<std::string> FindProgram(const std::string& name);

}  // namespace tracegraph::cli
