// An allocation failed for lack of memory, in any step of the recording.

#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/findings/rule.h"
#include "analyzer/findings/rules.h"
#include "analyzer/link/span_tree.h"
#include "schema/range_names.h"

namespace tracegraph {
namespace {

Findings FindOutOfMemory(const RankInput& c) {
  const std::vector<FailedAllocation>& failures = c.trace().failed_allocations;
  if (failures.empty()) return {};
  // cuDNN's search for an algorithm survives failures, so the last one is what may have ended the program.
  const FailedAllocation& last = *std::ranges::max_element(failures, {}, &FailedAllocation::time);
  const SpanId span = InnermostSpan(c.trace(), last.thread, {last.time, last.time});
  const int64_t unused =
      last.reserved_bytes.value_or(0) - last.allocated_bytes.value_or(last.reserved_bytes.value_or(0));
  const auto figure = [](std::optional<int64_t> bytes) { return bytes ? Figure(*bytes) : Figure(); };
  return {{.code = "out_of_memory",
           .path = span ? c.scope().PlaceOf(span).path : PathId(),
           .message = fmt::format(
               "An allocation of {} failed{}{}{}", FormatBytes(last.bytes),
               last.allocated_bytes ? " with " + FormatBytes(*last.allocated_bytes) + " in use" : "",
               span ? ", in " + Quote(schema::SplitOperatorText(c.trace().names[c.trace().spans[span].name]).name) : "",
               failures.size() > 1 ? fmt::format(" (the last of {} failures)", failures.size()) : ""),
           .advice = unused >= last.bytes
                         ? "The allocator holds that much unused, in smaller pieces: try "
                           "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"
                         : "Use a smaller batch, activation checkpointing or a 16-bit type, or shard the model",
           .query = {.kind = "memory"},
           .evidence = {{"requested_bytes", last.bytes},
                        {"allocated_bytes", figure(last.allocated_bytes)},
                        {"reserved_bytes", figure(last.reserved_bytes)},
                        {"count", std::ssize(failures)}},
           .weight = static_cast<double>(last.bytes)}};
}

}  // namespace

Rule OutOfMemoryRule() { return {.find = FindOutOfMemory, .category = Category::kFault, .basis = Basis::kEvents}; }

}  // namespace tracegraph
