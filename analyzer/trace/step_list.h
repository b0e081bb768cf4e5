// The steps that a recording divides into.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/base/ids.h"
#include "analyzer/base/interval.h"
#include "schema/selection.h"
#include "schema/vocabulary.h"

namespace tracegraph {

// How the way of dividing the recording into steps was chosen.
enum class StepBasis : uint8_t { kFlag, kCapture, kConventionalName, kRepeatingRange, kNothingRepeats };
constexpr auto EnumNames(StepBasis /*tag*/) {
  return schema::Names("flag", "capture", "conventional_name", "repeating_range", "nothing_repeats");
}

struct Step {
  int64_t number = 0;
  schema::StepState state{};
  Interval host;
  // Events that start or are launched in this interval belong to the step. Wider than `host` at the recording's edges.
  Interval owns;
  Id<struct Thread> thread;
  Id<struct Span> marker;
  // Set only if all the step's events were recorded. Starts at the later of the step's CPU start and the end of earlier
  // GPU work. Ends at the later of its CPU end and the end of its own GPU work.
  std::optional<Interval> window;
};

struct StepList {
  schema::Mode mode = schema::Mode::kWhole;  // Never `auto`.
  std::string marker;
  StepBasis basis = StepBasis::kFlag;
  std::vector<Step> steps;  // By number.
};

}  // namespace tracegraph
