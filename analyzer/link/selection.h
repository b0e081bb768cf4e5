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

// Exactly one of `scope` and `digest` is set.
struct SelectedRank {
  const Scope* scope = nullptr;
  const Digest* digest = nullptr;
};

struct Selection {
  Selection() = default;
  Selection(Selection&&) = default;  // Move only: a copy's `ranks` would point into the original's `scopes`.
  Selection& operator=(Selection&&) = default;

  const Run* run = nullptr;
  Paths paths;
  std::vector<SelectedRank> ranks;  // The ranks that have the chosen steps, in order. Never empty.
  std::vector<Scope> scopes;        // One for each of those ranks that has a full trace. Empty if all are digests.
  schema::StepChoice choice;        // `choice` and `only_rank` are as the user gave them.
  std::optional<int64_t> only_rank;
  schema::StepChoice followed;  // The resolved choice, which selects the same steps on any other rank.
  bool chose_the_last = false;  // No flag chose the step, and it is not the typical one either.
  Gaps gaps;
};

// The first rank on which `choice` succeeds picks the steps, and the other ranks use the same ones. `run` must be
// linked, and outlive the result.
absl::StatusOr<Selection> SelectSteps(const Run& run, const schema::StepChoice& choice,
                                      std::optional<int64_t> only_rank);

// Chooses other steps on the ranks that have a full trace, of which there must be at least one. Reuses each rank's step
// index.
absl::StatusOr<Selection> Reselect(const Selection& selection, int64_t first, int64_t count,
                                   Naming naming = Naming::kAcrossSteps);

}  // namespace tracegraph
