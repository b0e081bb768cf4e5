// Reads a Chrome trace (PyTorch's profiler, JAX, our own export, or any other) in object or array form. It streams, so
// the file's size is no limit.
#pragma once

#include <string_view>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/read/io/input.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// True of any JSON object or array of objects. Only reading shows whether it holds events.
bool LooksLikeChrome(std::string_view head);

// One trace for each rank that the file holds.
absl::StatusOr<std::vector<Trace>> ReadChrome(Input& input);

}  // namespace tracegraph
