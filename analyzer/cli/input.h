// Turns INPUT and the flags about it into the engine's options, and follow-ups back into commands.
#pragma once

#include <map>
#include <span>
#include <string>

#include "analyzer/cli/command.h"
#include "analyzer/engine/engine.h"

namespace tracegraph::cli {

// INPUT, the selection flags, and those about reading.
std::span<const Flag> InputFlags();

// With this flag of `serve`, reading runs no program, and opens no binary that a dump names.
inline constexpr std::string_view kConfinedFlag = "confined";

struct InputRequest {
  Source source;
  OpenOptions options;
  // The flags that name no file, from the user or from a bundle. Bundles and digests store these.
  std::map<std::string, std::string> portable_flags;
};

// `input` is read with the flags of `args`. A bundle's stored flags fill in the choices that `args` leaves open.
absl::StatusOr<InputRequest> InputRequestFrom(const Args& args, const std::string& input);

// The options, with a line of progress on a terminal while the input is read.
OpenOptions WithProgress(const InputRequest& request);

absl::StatusOr<Engine> Open(const InputRequest& request);
absl::StatusOr<Engine> Open(const Args& args, const std::string& input);

// INPUT and its flags, as they would be typed.
std::string InputAsTyped(const Args& args);

// Formats follow-ups as shell commands on `input`, which is already quoted.
Speller CommandsFor(std::string input);

}  // namespace tracegraph::cli
