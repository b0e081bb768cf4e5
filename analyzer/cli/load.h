// What every command that reads a trace does first: read it, link it, and choose the step.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "analyzer/analysis/analysis.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/digests.h"

namespace tracegraph::cli {

// INPUT, the selection flags, and those about reading.
std::span<const Flag> InputFlags();

// Whether it is one of those, and names no file.
bool IsKeptInBundles(std::string_view flag);

struct Loaded {
  Analysis Ask() const { return {selection, input}; }

  std::unique_ptr<Run> run;
  Selection selection;
  Args flags;                        // Those that it was read with, which a bundle may have supplied.
  std::string input;                 // INPUT and the flags that lead to this selection, as they would be typed.
  std::vector<std::string> sources;  // What no output may land on. See WriteOutput.
};

// The flags with INPUT narrowed to one run: the first of several, or what a bundle holds.
absl::StatusOr<Args> Resolve(Args args);
absl::StatusOr<ReadPlan> PlanFrom(const Args& args);

// The folders of `input` that were not read as files of the one run: other runs of a set, and bundles.
std::vector<std::string> UnreadParts(const std::string& input);

// Starts the progress of reading `input`, which is `files` if there are any. Returns the counter of bytes.
std::atomic<int64_t>& ShowReading(const std::string& input, const std::vector<std::string>& files);

// Of several runs this reads the first, and says so in a gap. A run of many ranks is read as digests.
absl::StatusOr<Loaded> Load(const Args& args);

// The same flags, for another input. Those that name files belong to the first, and are left out.
Args ForInput(Args args, const std::string& input);

// With no flags.
absl::StatusOr<Loaded> Load(const std::string& input);

}  // namespace tracegraph::cli
