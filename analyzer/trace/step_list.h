// The steps that a recording divides into.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/base/ids.h"
#include "analyzer/base/interval.h"
#include "schema/options.h"
#include "schema/selection.h"
#include "schema/step_block.h"
#include "schema/step_work.h"
#include "schema/vocabulary.h"

namespace tracegraph {

// How the way of dividing the recording into steps was chosen.
enum class StepBasis : uint8_t {
  kFlag,
  kCapture,
  kConventionalName,
  kRepeatingRange,
  kNothingRepeats,
  kFrameworkMark,
  kRepeatingLaunches,
  kRepeatingOperators
};
constexpr auto EnumNames(StepBasis /*tag*/) {
  return schema::Names("flag", "capture", "conventional_name", "repeating_range", "nothing_repeats", "framework_mark",
                       "repeating_launches", "repeating_operators");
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
  // Its window starts late, because the GPU was on earlier work that the trace lacks.
  bool behind_missing_work = false;
  schema::StepWork work;
  Nanos idle_ns = 0;                       // How long a server then waited for requests. `host` ends before that.
  std::optional<Nanos> scheduler_wait_ns;  // How long the GPU idles between a serving engine's mark and the next.
};

// For steps that no flag chose.
struct LoopShape {
  int64_t length = 0;        // If they were found by what repeats, how many launches or operators one has.
  double share_outside = 0;  // Of the GPU's work, what comes before or after the steps.
};

struct StepList {
  schema::Mode mode = schema::Mode::kWhole;  // Never `auto`.
  std::string marker;
  StepBasis basis = StepBasis::kFlag;
  std::vector<Step> steps;  // By number.
  LoopShape loop;
  std::vector<schema::StepBlock> blocks;  // A long job's later steps, which `steps` lacks.

  // Steps found by what repeats have no flag that would find them again.
  bool found_by_period() const {
    return basis == StepBasis::kRepeatingLaunches || basis == StepBasis::kRepeatingOperators;
  }
  // The flags that choose these steps, or else a few words for how they were found.
  std::string SelectionText() const {
    return found_by_period() ? std::string(schema::NameOf(basis)) : schema::SelectionFlags(mode, marker);
  }
};

}  // namespace tracegraph
