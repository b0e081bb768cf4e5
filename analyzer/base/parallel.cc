#include "analyzer/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace tracegraph {

absl::Status ParallelFor(size_t count, size_t threads, const std::function<absl::Status(size_t)>& work) {
  std::vector<absl::Status> results(count);
  std::atomic<size_t> next = 0;
  std::atomic<bool> failed = false;
  const auto drain = [&] {
    while (!failed) {
      const size_t i = next++;
      if (i >= count) return;
      try {
        results[i] = work(i);
      } catch (const std::bad_alloc&) {
        results[i] = InputError("out_of_memory", "not enough memory for this input; lower --threads");
      }
      if (!results[i].ok()) failed = true;
    }
  };

  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < std::min(threads, count)) helpers.emplace_back(drain);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the threads that did start do all the work.
  }
  drain();
  helpers.clear();
  for (const absl::Status& result : results) TG_RETURN_IF_ERROR(result);
  return absl::OkStatus();
}

}  // namespace tracegraph
