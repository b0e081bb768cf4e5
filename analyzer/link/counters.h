// Finds the numbers in span names that only count steps or give a batch's size, as in "data copy in 23". They would
// split one cause over as many rows as there are steps.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>

#include "analyzer/trace/step_list.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// The name without `emit_nvtx` suffixes and addresses.
std::string PlainSpanName(std::string_view text);

// For each span name that has such numbers, the name without them. A number that takes the same values in every step,
// as in `layer_3` and `layer_4`, tells spans apart and stays.
absl::flat_hash_map<NameId, std::string> NamesWithoutCounters(const Trace& trace, const StepList& list);

}  // namespace tracegraph
