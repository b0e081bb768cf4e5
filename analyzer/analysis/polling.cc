#include "analyzer/analysis/polling.h"

#include <algorithm>
#include <vector>

namespace tracegraph {
namespace {

// PyTorch's allocators also make several queries in a row, each of another event. Those take microseconds.
constexpr size_t kFewestQueries = 3;
constexpr Nanos kShortestLoop = 100'000;
constexpr Nanos kLongLoop = 1'000'000;

}  // namespace

absl::flat_hash_map<CallId, Polling> FindPolling(const Trace& trace, RowRange calls) {
  absl::flat_hash_map<CallId, Polling> loops;
  const bool has_results = trace.capture || trace.provenance.format.starts_with("nsight");
  absl::flat_hash_map<ThreadId, std::vector<CallId>> open;
  // `next` is when the thread does something else.
  const auto close = [&](std::vector<CallId>& queries, Nanos next) {
    if (queries.size() >= 2) {
      const Call& before = trace.calls[queries.end()[-2]];
      const Call& last = trace.calls[queries.back()];
      const Nanos length = last.time.end - trace.calls[queries.front()].time.start;
      if (before.failed && !last.failed) {
        loops[queries.front()] = {queries.back(), {before.time.start, last.time.end}, true};
      } else if (!has_results && queries.size() >= kFewestQueries && length >= kShortestLoop) {
        const Nanos one_more = last.time.end + (last.time.start - before.time.start);
        loops[queries.front()] = {queries.back(), {before.time.start, std::min(one_more, next)}, length >= kLongLoop};
      }
    }
    queries.clear();
  };
  for (const size_t row : calls) {
    const Call& call = trace.calls[CallId(row)];
    const bool asks = call.role == schema::ApiRole::kQuery;
    const auto found = asks ? open.try_emplace(call.thread).first : open.find(call.thread);
    if (found == open.end()) continue;
    std::vector<CallId>& queries = found->second;
    if (!queries.empty()) {
      const Call& previous = trace.calls[queries.back()];
      // A call within a query is the driver's under the runtime's. PyTorch brackets each query with calls that do
      // nothing to the GPU, and clears the "not ready" error after it.
      if (call.time.start < previous.time.end || (call.role == schema::ApiRole::kOther && !call.has_work)) continue;
      if (!asks || (has_results ? !previous.failed : previous.span != call.span)) close(queries, call.time.start);
    }
    if (asks) queries.push_back(CallId(row));
  }
  for (auto& [thread, queries] : open) close(queries, kLargestTime);
  return loops;
}

}  // namespace tracegraph
