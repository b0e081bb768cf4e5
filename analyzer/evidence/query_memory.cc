// The kind `memory`.
#include <algorithm>

#include "analyzer/evidence/memory_figures.h"
#include "analyzer/evidence/queries.h"
#include "analyzer/trace/wording.h"

namespace tracegraph {
namespace {

Json TimeOf(const MemoryEvent* event) { return event != nullptr ? OrNull(event->time) : Json(); }

Json Lifetime(const Allocation& row) {
  if (row.made == nullptr || row.freed == nullptr) return {};
  return row.freed->time.value_or(0) - row.made->time.value_or(0);
}

}  // namespace

Json MemoryFigures(std::span<const MemoryUse> ranks) {
  std::optional<MemoryMeasure> measure;
  std::optional<int64_t> device_peak;
  std::optional<int64_t> host_peak;
  std::optional<int64_t> pool_peak;
  for (const MemoryUse& use : ranks) measure = std::max(measure, use.measure);
  int64_t outliving = 0;
  int64_t freed_older = 0;
  bool any = false;
  for (const MemoryUse& use : ranks) {
    pool_peak = std::max(pool_peak, use.pool_peak);
    if (use.allocations.empty() || (use.measure && use.measure != measure)) continue;
    any = true;
    for (const auto& [device, peak] : use.device_peaks) device_peak = std::max(device_peak.value_or(0), peak);
    host_peak = std::max(host_peak, use.host_peak);
    outliving += use.outliving_bytes;
    freed_older += use.freed_older_bytes;
  }
  // A program on the CPU has its tensors there.
  if (!device_peak && measure == MemoryMeasure::kTensor) device_peak = host_peak;
  return {{"measure", measure ? Word(*measure) : Json()}, {"peak_bytes", OrNull(device_peak)},
          {"host_peak_bytes", OrNull(host_peak)},         {"pool_peak_bytes", OrNull(pool_peak)},
          {"outliving_bytes", If(any, outliving)},        {"freed_older_bytes", If(any, freed_older)}};
}

QueryTable MemoryTable(const Inquiry& inquiry, const Selector& selector) {
  const Focus& focus = inquiry.focus();
  const std::vector<MemoryUse>& ranks = inquiry.memory();
  std::vector<Allocation> rows;
  for (const MemoryUse& use : ranks) {
    std::ranges::copy_if(use.allocations, std::back_inserter(rows),
                         [&selector](const Allocation& row) { return selector.PicksWithin(row.path); });
  }
  const Paths& paths = focus.paths;
  QueryTable table =
      TableOf(std::move(rows))
          .Add("bytes", kShownSum, [](const Allocation& row) { return row.event().bytes; })
          .Add("path", kShown, [&paths](const Allocation& row) { return PathOrNull(paths, row.path); })
          .Add("start_ns", kShownRising, [](const Allocation& row) { return TimeOf(row.made); })
          .Add("end_ns", kRising, [](const Allocation& row) { return TimeOf(row.freed); })
          .Add("lifetime_ns", kShown, Lifetime)
          .Add("freed_path", kPlain, [&paths](const Allocation& row) { return PathOrNull(paths, row.freed_path); })
          .Add("measure", kPlain, [](const Allocation& row) { return Word(row.event().measure); })
          .Add("memory", kShown, [](const Allocation& row) { return Word(row.event().memory); })
          .Add("rank", kShownRising, &Allocation::rank)
          .Add("device", kRising, [](const Allocation& row) { return IdOrNull(row.event().device); })
          .Add("address", kPlain, [](const Allocation& row) { return fmt::format("{:#x}", row.event().address); })
          .Add("async", kPlain, [](const Allocation& row) { return row.event().async; })
          .Add("live_at_peak", kShown, &Allocation::live_at_peak)
          .SortedBy("bytes");
  table.extra = MemoryFigures(ranks);
  return table;
}

}  // namespace tracegraph
