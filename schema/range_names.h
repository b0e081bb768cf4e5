// How a range's text is matched against a selection. These run on every NVTX push, so only WithDomain allocates.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tracegraph::schema {

// The parts of a PyTorch `emit_nvtx` range. A part that the text lacks is empty.
struct OperatorText {
  std::string_view name;
  std::string_view seq;
  std::string_view op_id;
  std::string_view sizes;
  std::string_view input_op_ids;
};

// Reads the suffixes from the right, since the name may hold commas. Text that does not fit stays in the name.
OperatorText SplitOperatorText(std::string_view text);

// "ProfilerStep#12", "step_3", "Batch 7", "iter[4]" and "step 3/100" lose their counter. A bare number is kept.
std::string_view StripCounter(std::string_view name);

// The text less its `emit_nvtx` suffixes and its counter.
std::string_view RangeStem(std::string_view text);

// Which of the conventional step names ("step", "iteration", ...) the text has, as a small number.
std::optional<int> ConventionalName(std::string_view text);

// The name with '#' in the place of each number, as RangeMatches takes it. This one allocates.
std::string PatternOf(std::string_view name);

// Whether that name ("batch", "iter") is one that a data loader would give its own loop as well.
bool SuitsLoader(std::string_view text);

// Whether `wanted` names this range: its text, with or without suffixes and counter, and with or without "domain:".
// A '#' in `wanted` also matches a number.
bool RangeMatches(std::string_view wanted, std::string_view domain, std::string_view text);

// "NCCL:ncclAllReduce", or the name alone in the default domain.
std::string WithDomain(std::string_view domain, std::string_view name);

// Whether a framework or a library wrote the range. Such a range is never suggested or chosen as the step.
bool IsLibraryRange(std::string_view domain, std::string_view text);

}  // namespace tracegraph::schema
