// The one way in which work is spread over threads.
#pragma once

#include <cstddef>
#include <functional>

#include "analyzer/base/error.h"

namespace tracegraph {

// Calls `work(i)` for each i below `count`, on up to `threads` threads, including the caller's. Uses fewer if the
// system refuses to create some. No new work starts after a failure, and the error with the lowest i is returned.
absl::Status ParallelFor(size_t count, size_t threads, const std::function<absl::Status(size_t)>& work);

}  // namespace tracegraph
