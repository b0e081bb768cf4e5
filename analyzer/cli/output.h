// Where results and messages go. Results go to standard output or `--output`, and messages to standard error.
#pragma once

#include <functional>
#include <ostream>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/base/value.h"
#include "analyzer/cli/command.h"

namespace tracegraph::cli {

std::span<const Flag> OutputFlags();  // --format and --output.

// If tracegraph starts with one of descriptors 0 to 2 closed, keeps its own files from taking that number. A child
// program still finds the descriptor closed.
void ReserveStandardDescriptors();

// Checks `--format` before any work is done.
absl::Status CheckFormat(const Command& command, const Args& args);
bool WantsJson(const Args& args);

// Writes `document` or its text, as the flags ask. `inputs` are the files that it was made from.
absl::Status Emit(const Args& args, const Value& document, const std::function<std::string()>& text,
                  std::span<const std::string> inputs = {});

// A file is written whole or not at all, and keeps its mode. Refuses to overwrite one of `inputs`, or a trace in an
// input folder. "-" or an empty path is standard output, and a path such as /dev/stderr is that descriptor.
absl::Status WriteOutput(const std::string& path, std::span<const std::string> inputs,
                         const std::function<void(std::ostream&)>& write);

// Refuses outputs that would overwrite each other. Each entry is a flag and its path, which may be a folder.
absl::Status CheckOutputsDiffer(const std::vector<std::pair<std::string, std::string>>& outputs);

absl::Status CannotWrite(const std::string& path, int error);

// Prints `error`, also as JSON if that was asked for, and returns the exit status.
int ReportError(const absl::Status& error, bool json);

// "tracegraph: TEXT" on standard error.
void Note(const std::string& text);

}  // namespace tracegraph::cli
