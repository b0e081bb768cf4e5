// Reads a digest file, which has one line of JSON for each rank.
#pragma once

#include <string_view>
#include <vector>

#include "analyzer/read/io/input.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

bool LooksLikeDigest(std::string_view head);
absl::StatusOr<std::vector<Digest>> ReadDigests(Input& input);

}  // namespace tracegraph
