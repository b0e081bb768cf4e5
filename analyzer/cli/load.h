// What every command that reads a trace does first: read it, link it, and choose the update.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "analyzer/cli/command.h"
#include "analyzer/evidence/inquiry.h"

namespace tracegraph::cli {

// INPUT, the selection flags, and those about reading.
std::span<const Flag> InputFlags();

struct Loaded {
  Inquiry Ask() const { return {focus, input}; }

  std::unique_ptr<Run> run;
  Focus focus;
  std::string input;  // INPUT and the flags that lead to this focus, as they would be typed.
};

absl::StatusOr<Loaded> Load(const Args& args);

// With no flags.
absl::StatusOr<Loaded> Load(const std::string& input);

}  // namespace tracegraph::cli
