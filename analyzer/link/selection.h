// A run, narrowed to the chosen steps on every rank. All analyses start from here.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/link/paths.h"
#include "analyzer/link/scope.h"
#include "analyzer/link/steps.h"
#include "analyzer/trace/trace.h"
#include "schema/selection.h"

namespace tracegraph {

struct Selection {
  const Run* run = nullptr;
  Paths paths;
  std::vector<Scope> scopes;  // One for each rank that has the chosen steps; never empty.
  schema::StepChoice choice;  // These two as they were asked for.
  std::optional<int64_t> only_rank;
  schema::StepChoice followed;  // What chooses the same steps on another rank.
  Gaps gaps;
};

// The first rank that can choose does, and the others follow it. `run` must be linked, and outlive the result.
absl::StatusOr<Selection> SelectSteps(const Run& run, const schema::StepChoice& choice,
                                      std::optional<int64_t> only_rank);

// The same ranks with other steps chosen. Their steps are not looked for again.
absl::StatusOr<Selection> Reselect(const Selection& selection, int64_t first, int64_t count);

}  // namespace tracegraph
