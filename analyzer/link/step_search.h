// Decides what marks the steps of a trace when the user has not said.
#pragma once

#include <optional>

#include "analyzer/link/markers.h"
#include "analyzer/trace/step_list.h"

namespace tracegraph {

struct FoundMarkers : NamedMarkers {
  schema::Mode mode = schema::Mode::kBetween;
  StepBasis basis{};
  LoopShape loop;
};

// Nothing if the trace has no loop around its work.
std::optional<FoundMarkers> SearchForSteps(const Trace& trace);

// The thread with the longest top-level user range. Failing that, the one with the longest range of any kind, and then
// the one with the most calls.
ThreadId MainThread(const Trace& trace);

}  // namespace tracegraph
