// An allocation failed for lack of memory, in any step of the job.

#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/findings/rule.h"
#include "analyzer/findings/rules.h"
#include "analyzer/link/span_tree.h"
#include "schema/range_names.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

struct ShortageCause {
  std::string_view name;
  std::string sentence;
  std::string advice;
};

ShortageCause CauseOf(const FailedAllocation& failure) {
  constexpr int64_t kNotableGrowthOneIn = 10;  // Of what is in use.
  const MemoryAtFailure& memory = failure.memory;
  const int64_t in_use = failure.allocated_bytes.value_or(0);
  const int64_t unused = failure.allocated_bytes ? failure.reserved_bytes.value_or(in_use) - in_use : 0;
  // Under set_per_process_memory_fraction the driver has more to give than the allocator may take.
  const int64_t allowed = memory.capacity_bytes.value_or(0) - failure.reserved_bytes.value_or(0);
  const int64_t lacking =
      std::max<int64_t>(failure.bytes - std::clamp<int64_t>(allowed, 0, memory.free_bytes.value_or(0)), 1);
  const int64_t grown = memory.grown_bytes.value_or(0);
  if (memory.capacity_bytes && failure.bytes > *memory.capacity_bytes) {
    return {"request",
            fmt::format("That is more than all {} of the memory, so neither growth nor fragmentation is the cause",
                        FormatBytes(*memory.capacity_bytes)),
            "Check the shapes on that line: look for an unintended broadcast, or an unusually long batch"};
  }
  // Growth comes first: a job that leaks runs out in the end, however well its memory is packed.
  if (grown >= lacking && grown > in_use / kNotableGrowthOneIn) {
    return {"growth",
            fmt::format("The cause is growth: {} has piled up from step to step{}", FormatBytes(grown),
                        memory.grown_in.empty() ? "" : ", in " + Quote(memory.grown_in)),
            "Do not keep tensors from step to step. Store loss.item() or tensor.detach().cpu(), which drop the graph"};
  }
  if (unused >= lacking) {
    return {"fragmentation",
            fmt::format("The cause is fragmentation: the allocator holds {} unused, in smaller pieces",
                        FormatBytes(unused)),
            "Try PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"};
  }
  const int64_t of_others = memory.capacity_bytes && memory.free_bytes && failure.reserved_bytes
                                ? *memory.capacity_bytes - *memory.free_bytes - *failure.reserved_bytes
                                : 0;
  if (of_others > std::max(in_use, lacking)) {
    return {"elsewhere", fmt::format("{} of the GPU's memory is held outside PyTorch", FormatBytes(of_others)),
            "Look for another process on this GPU with nvidia-smi, or for a library with its own memory pool"};
  }
  return {"peak",
          memory.live.empty() ? "" : "The step itself needs too much: there is no sign of growth or fragmentation",
          "Use a smaller batch, activation checkpointing or a 16-bit type, or shard the model"};
}

// "parameter 2.00 MiB, gradient 1.00 MiB"
std::string LargestLive(const MemoryAtFailure& memory, LiveBy by, size_t most) {
  std::string list;
  for (const LiveMemory& live : memory.live) {
    if (live.by != by || most == 0) continue;
    --most;
    list +=
        fmt::format("{}{} {}", list.empty() ? "" : ", ",
                    by == LiveBy::kCategory ? schema::Printable(live.name) : Quote(live.name), FormatBytes(live.bytes));
  }
  return list;
}

Findings FindOutOfMemory(const RankInput& c) {
  const std::vector<FailedAllocation>& failures = c.trace().failed_allocations;
  if (failures.empty()) return {};
  // cuDNN's search for an algorithm survives failures, so the last one is what may have ended the program.
  const FailedAllocation& last = *std::ranges::max_element(failures, {}, &FailedAllocation::time);
  const MemoryAtFailure& memory = last.memory;
  const SpanId span = memory.step ? SpanId() : InnermostSpan(c.trace(), last.thread, {last.time, last.time});
  const auto figure = [](std::optional<int64_t> number) { return number ? Figure(*number) : Figure(); };
  ShortageCause cause = CauseOf(last);
  Finding finding{.code = "out_of_memory",
                  .path = span ? c.scope().PlaceOf(span).path : PathId(),
                  .source = c.SourceOf(memory.stack),
                  .message = fmt::format("An allocation of {} failed", FormatBytes(last.bytes)),
                  .advice = std::move(cause.advice),
                  .query = {.kind = memory.live.empty() ? "memory" : "out-of-memory"},
                  .evidence = {{"requested_bytes", last.bytes},
                               {"allocated_bytes", figure(last.allocated_bytes)},
                               {"reserved_bytes", figure(last.reserved_bytes)},
                               {"count", std::ssize(failures)},
                               {"cause", std::string(cause.name)}},
                  .weight = static_cast<double>(last.bytes)};
  std::string& message = finding.message;
  if (memory.step) message += *memory.step > 0 ? fmt::format(" in step {}", *memory.step) : " before the first step";
  if (last.allocated_bytes) message += " with " + FormatBytes(*last.allocated_bytes) + " in use";
  if (span) message += ", in " + Quote(schema::SplitOperatorText(c.trace().names[c.trace().spans[span].name]).name);
  if (finding.source) message += ", at " + SourceText(*finding.source);
  if (failures.size() > 1) message += fmt::format(" (the last of {} failures)", failures.size());
  if (!cause.sentence.empty()) message += ". " + cause.sentence;
  if (!memory.step) return {finding};

  finding.evidence.insert(
      finding.evidence.end(),
      {{"step", *memory.step}, {"fatal", memory.fatal}, {"grown_bytes", figure(memory.grown_bytes)}});
  constexpr size_t kMostShown = 3;
  for (const auto& [by, key, words] : {std::tuple(LiveBy::kCategory, "categories", "Live"),
                                       {LiveBy::kModule, "modules", ""},
                                       {LiveBy::kHolder, "holders", "Largest holders"}}) {
    const std::string list = LargestLive(memory, by, kMostShown);
    finding.evidence.emplace_back(key, LargestLive(memory, by, 2 * kMostShown));
    if (!list.empty() && *words != '\0') message += fmt::format(". {}: {}", words, list);
  }
  return {finding};
}

}  // namespace

Rule OutOfMemoryRule() { return {.find = FindOutOfMemory, .category = Category::kFault, .basis = Basis::kEvents}; }

}  // namespace tracegraph
