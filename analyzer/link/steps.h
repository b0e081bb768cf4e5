// Divides a linked trace into steps, and chooses the ones to analyse.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/trace/step_list.h"
#include "analyzer/trace/trace.h"
#include "schema/selection.h"

namespace tracegraph {

// Fails, with the names that would work, if nothing matches the selection.
absl::StatusOr<StepList> FindSteps(const Trace& trace, schema::StepChoice choice);

// Chooses `count` consecutive steps, from number `first` or, without one, around the step with the (lower) median
// duration.
absl::StatusOr<std::span<const Step>> ChooseSteps(const StepList& list, std::optional<int64_t> first, int64_t count);

// The rows of the operations launched during `interval`.
std::ranges::iota_view<size_t, size_t> OpsLaunchedIn(const Trace& trace, Interval interval);

}  // namespace tracegraph
