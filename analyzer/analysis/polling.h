// Finds the loops in which a thread waits for the GPU by asking again and again whether it is done.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "analyzer/link/step_index.h"

namespace tracegraph {

struct Polling {
  CallId last;
  // The work that it waited for ended in here: after the last query but one began, and by the end of the last. Where
  // the trace does not record what a query returned, it may have ended up to one more round later.
  Interval ended;
  bool certain = false;  // The results show that the last query was the first to succeed, or the loop is long.
};

// By the loop's first query.
absl::flat_hash_map<CallId, Polling> FindPolling(const Trace& trace, RowRange calls);

}  // namespace tracegraph
