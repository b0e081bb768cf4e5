// A digest file has one line of JSON a rank.
#pragma once

#include <string_view>
#include <vector>

#include "analyzer/read/io/input.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

bool LooksLikeDigest(std::string_view head);
absl::StatusOr<std::vector<Trace>> ReadDigests(Input& input);

// A trace with no events, which stands for the digested one.
Trace TraceOf(Digest digest);

}  // namespace tracegraph
