// Where results and messages go. Results go to standard output or `--output`, and messages to standard error.
#pragma once

#include <functional>
#include <ostream>
#include <span>
#include <string>

#include "analyzer/cli/command.h"
#include "analyzer/evidence/document.h"

namespace tracegraph::cli {

std::span<const Flag> OutputFlags();  // --format and --output.

// Checks `--format` before any work is done.
absl::Status CheckFormat(const Args& args);
bool WantsJson(const Args& args);

// Writes `document` or its text, as the flags ask. `inputs` are the files that it was made from.
absl::Status Emit(const Args& args, const Json& document, const std::function<std::string()>& text,
                  std::span<const std::string> inputs = {});

// A file is written whole or not at all, and never over an input. "-" or no path is standard output.
absl::Status WriteOutput(const std::string& path, std::span<const std::string> inputs,
                         const std::function<void(std::ostream&)>& write);

absl::Status CannotWrite(const std::string& path, int error);

// Prints `error`, also as JSON if that was asked for, and returns the exit status.
int ReportError(const absl::Status& error, bool json);

// "tracegraph: TEXT" on standard error.
void Note(const std::string& text);

}  // namespace tracegraph::cli
