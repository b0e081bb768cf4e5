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

// One of the two is null.
struct SelectedRank {
  const Scope* scope = nullptr;
  const Digest* digest = nullptr;
};

struct Selection {
  Selection() = default;
  Selection(Selection&&) = default;  // A copy's ranks would point into the original.
  Selection& operator=(Selection&&) = default;

  const Run* run = nullptr;
  Paths paths;
  std::vector<SelectedRank> ranks;  // Those that have the chosen steps, in order; never empty.
  std::vector<Scope> scopes;        // Those of them whose events are at hand. Empty if all are digests.
  schema::StepChoice choice;        // These two as they were asked for.
  std::optional<int64_t> only_rank;
  schema::StepChoice followed;  // What chooses the same steps on another rank.
  Gaps gaps;
};

// The first rank that can choose does, and the others follow it. `run` must be linked, and outlive the result.
absl::StatusOr<Selection> SelectSteps(const Run& run, const schema::StepChoice& choice,
                                      std::optional<int64_t> only_rank);

// The ranks that have events, of which there must be one, with other steps chosen. Their steps are not looked for
// again.
absl::StatusOr<Selection> Reselect(const Selection& selection, int64_t first, int64_t count);

}  // namespace tracegraph
