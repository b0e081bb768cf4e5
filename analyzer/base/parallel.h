// The one way in which work is spread over threads.
#pragma once

#include <cstddef>
#include <exception>
#include <thread>
#include <vector>

namespace tracegraph {

// Starts up to `count` threads that each run `work`. If the system refuses one there are fewer, perhaps none, so the
// caller must take part in the work. They are joined when the result goes out of scope.
template <typename Work>
std::vector<std::jthread> StartHelpers(size_t count, Work work) {
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() < count) helpers.emplace_back(work);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
  return helpers;
}

}  // namespace tracegraph
