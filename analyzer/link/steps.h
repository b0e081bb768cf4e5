// Divides a linked trace into steps, and chooses the ones to analyse.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/trace/trace.h"
#include "schema/selection.h"

namespace tracegraph {

struct Step {
  int64_t number = 0;
  schema::StepState state{};
  Interval host;
  Interval owns;  // What starts or is launched in here is its own. Wider than `host` at the recording's edges.
  ThreadId thread;
  SpanId marker;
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

// Fails, with the names that would work, if nothing matches the selection.
absl::StatusOr<StepList> FindSteps(const Trace& trace, schema::StepChoice choice);

// `count` steps in a row from number `first` or, without one, around the step of lower-median length.
absl::StatusOr<std::span<const Step>> ChooseSteps(const StepList& list, std::optional<int64_t> first, int64_t count);

// The rows of the operations launched during `interval`.
std::ranges::iota_view<size_t, size_t> OpsLaunchedIn(const Trace& trace, Interval interval);

}  // namespace tracegraph
