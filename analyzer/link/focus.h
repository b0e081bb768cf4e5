// A run, narrowed to the chosen updates on every rank. All analyses start from here.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "analyzer/link/paths.h"
#include "analyzer/link/scope.h"
#include "analyzer/link/updates.h"
#include "analyzer/trace/error.h"
#include "analyzer/trace/trace.h"
#include "schema/selection.h"

namespace tracegraph {

struct Focus {
  const Run* run = nullptr;
  Paths paths;
  std::deque<UpdateList> lists;  // One for each scope, which points into it.
  std::vector<Scope> scopes;     // One for each rank that has the chosen updates; never empty.
  schema::Selection selection;   // These two as they were asked for.
  std::optional<int64_t> only_rank;
  schema::Selection followed;  // What chooses the same updates on another rank.
  Gaps gaps;
};

// The first rank that can choose does, and the others follow it. `run` must be linked, and outlive the result.
absl::StatusOr<Focus> FocusOn(const Run& run, const schema::Selection& selection, std::optional<int64_t> only_rank);

// The same run with other updates chosen.
absl::StatusOr<Focus> Refocus(const Focus& focus, int64_t first, int64_t count);

}  // namespace tracegraph
