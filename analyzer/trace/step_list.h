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

// Why these steps and no others.
enum class StepBasis : uint8_t { kFlag, kCapture, kConventionalName, kRepeatingRange, kNothingRepeats };
constexpr auto EnumNames(StepBasis /*tag*/) {
  return schema::Names("flag", "capture", "conventional_name", "repeating_range", "nothing_repeats");
}

struct Step {
  int64_t number = 0;
  schema::StepState state{};
  Interval host;
  Interval owns;  // What starts or is launched in here is its own. Wider than `host` at the recording's edges.
  Id<struct Thread> thread;
  Id<struct Span> marker;
  // Where all its events were recorded: from the later of its host start and the end of earlier device work, to the
  // later of its host end and the end of its own.
  std::optional<Interval> window;
};

struct StepList {
  schema::Mode mode = schema::Mode::kWhole;  // Never `auto`.
  std::string marker;
  StepBasis basis = StepBasis::kFlag;
  std::vector<Step> steps;  // By number.
};

}  // namespace tracegraph
