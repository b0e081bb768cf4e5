// The kinds `memory` and `heaviest`.
#include <algorithm>
#include <map>

#include "analyzer/base/format.h"
#include "analyzer/results/memory_figures.h"
#include "analyzer/results/queries/queries.h"

namespace tracegraph {
namespace {

constexpr size_t kMostCategories = 10;

struct MemoryRow : Allocation {
  std::string_view category;
};

struct StorageRow {
  int64_t bytes = 0;
  const Tensor* first = nullptr;
  int64_t tensors = 0;
  PathId path;
  std::string_view category;
  int64_t rank = 0;
};

Json Lifetime(const Allocation& row) {
  return If(!row.is_older() && row.freed != nullptr,
            row.freed != nullptr ? row.freed->origin.time - row.event().origin.time : 0);
}

// The peak of a rank's fullest device or, for a program on the CPU, of its tensors there.
std::pair<std::optional<int64_t>, std::optional<int64_t>> PeakAndDevice(const MemoryUse& use) {
  if (use.device_peaks.empty())
    return {use.measure == MemoryMeasure::kTensor ? use.host_peak : std::nullopt, std::nullopt};
  const auto fullest = std::ranges::max_element(use.device_peaks, {}, [](const auto& entry) { return entry.second; });
  return {fullest->second, fullest->first};
}

bool IsIn(const MemoryEvent& event, std::optional<int64_t> device) {
  const bool on_host = event.memory == schema::MemoryKind::kPinned || event.memory == schema::MemoryKind::kPageable;
  return device ? !on_host && event.device == device : on_host;
}

// It sums to the peak. An allocator's own totals include memory from before the recording.
Json LiveAtPeak(const Analysis& analysis, size_t rank) {
  const MemoryUse& use = analysis.memory()[rank];
  const auto [peak, device] = PeakAndDevice(use);
  std::map<std::string_view, int64_t> bytes;
  for (const Allocation& each : use.allocations) {
    if (each.live_at_peak && IsIn(each.event(), device))
      bytes[analysis.CategoryOf(analysis.selection().scopes[rank].trace(), each)] += each.event().bytes;
  }
  bytes.erase("other");
  std::vector<std::pair<std::string_view, int64_t>> sorted(bytes.begin(), bytes.end());
  std::ranges::stable_sort(sorted, {}, [](const auto& entry) { return -entry.second; });
  sorted.resize(std::min(sorted.size(), kMostCategories));
  Json list = Json::array();
  int64_t rest = peak.value_or(0);
  for (const auto& [category, size] : sorted) {
    list.push_back({{"category", Shorten(category, 32)}, {"bytes", size}});
    rest -= size;
  }
  if (rest != 0) list.push_back({{"category", "other"}, {"bytes", rest}});
  return list;
}

}  // namespace

Json MemoryFigures(const Analysis& analysis) {
  const std::vector<MemoryUse>& ranks = analysis.memory();
  std::optional<MemoryMeasure> measure;
  for (const MemoryUse& use : ranks) measure = std::max(measure, use.measure);
  MemoryUse most;
  std::optional<int64_t> peak;
  std::optional<int64_t> reserved;
  std::optional<int64_t> allocator_peak;
  size_t fullest = 0;
  bool any = false;
  for (const MemoryUse& use : ranks) {
    most.pool_peak = std::max(most.pool_peak, use.pool_peak);
    most.driver_peak = std::max(most.driver_peak, use.driver_peak);
    if (use.reserve) reserved = std::max(reserved.value_or(0), use.reserve->reserved_bytes);
    if (use.reserve) allocator_peak = std::max(allocator_peak, use.reserve->peak_bytes);
    if (use.measure ? use.measure != measure : use.allocations.empty()) continue;
    any = true;
    if (PeakAndDevice(use).first > peak) fullest = static_cast<size_t>(&use - ranks.data());
    peak = std::max(peak, PeakAndDevice(use).first);
    most.host_peak = std::max(most.host_peak, use.host_peak);
    most.outliving_bytes += use.outliving_bytes;
    most.freed_older_bytes += use.freed_older_bytes;
  }
  return {{"measure", measure ? Word(*measure) : Json()},
          {"peak_bytes", OrNull(peak)},
          {"host_peak_bytes", OrNull(most.host_peak)},
          {"driver_peak_bytes", OrNull(most.driver_peak)},
          {"pool_peak_bytes", OrNull(most.pool_peak)},
          {"reserved_bytes", OrNull(reserved)},
          {"allocator_peak_bytes", OrNull(allocator_peak)},
          {"outliving_bytes", If(any, most.outliving_bytes)},
          {"freed_older_bytes", If(any, most.freed_older_bytes)},
          {"live_at_peak", peak ? LiveAtPeak(analysis, fullest) : Json()}};
}

Json MemoryCurve(const Analysis& analysis, size_t most) {
  const MemoryUse& use = *std::ranges::max_element(
      analysis.memory(), {}, [](const MemoryUse& each) { return std::pair(each.measure, PeakAndDevice(each).first); });
  const std::optional<int64_t> device = PeakAndDevice(use).second;
  std::vector<std::pair<const MemoryEvent*, int64_t>> changes;  // Events lie in one array, in order of time.
  int64_t level = 0;
  for (const Allocation& each : use.allocations) {
    if (each.event().measure != use.measure || !IsIn(each.event(), device)) continue;
    const int64_t bytes = each.made != nullptr ? each.made->bytes : 0;
    if (each.path) changes.emplace_back(each.made, bytes);
    level = SaturatingSum(level, each.path ? 0 : bytes);
    if (each.freed_path) changes.emplace_back(each.freed, -bytes);
  }
  if (changes.empty()) return {};
  std::ranges::sort(changes);
  Json points = Json::array();
  const size_t stride = (changes.size() + most - 1) / most;
  for (size_t i = 0; i < changes.size(); ++i) {
    const auto& [event, change] = changes[i];
    level = event->total_bytes.value_or(SaturatingSum(level, change));
    if (i % stride == 0) points.push_back({event->origin.time, level});
    if (level > points.back()[1].get<int64_t>()) points.back() = {event->origin.time, level};
  }
  return {{"rank", use.allocations.front().rank}, {"device", OrNull(device)}, {"points", points}};
}

QueryTable MemoryTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  std::vector<MemoryRow> rows;
  for (size_t i = 0; i < analysis.memory().size(); ++i) {
    for (const Allocation& row : analysis.memory()[i].allocations) {
      const std::string_view category = analysis.CategoryOf(analysis.selection().scopes[i].trace(), row);
      if (selector.PicksWithin(row.path) || selector.Is(category)) rows.push_back({row, category});
    }
  }
  const Paths& paths = analysis.paths();
  QueryTable table =
      TableOf(std::move(rows))
          .Add("bytes", kShownSum, [](const Allocation& row) { return row.event().bytes; })
          .Add("path", kShown, [&paths](const Allocation& row) { return PathOrNull(paths, row.path); })
          .Add("start_ns", kShownRising,
               [](const Allocation& row) { return If(!row.is_older(), row.event().origin.time); })
          .Add("end_ns", kRising,
               [](const Allocation& row) { return row.freed != nullptr ? OrNull(row.freed->time) : Json(); })
          .Add("lifetime_ns", kShown, Lifetime)
          .Add("freed_path", kPlain, [&paths](const Allocation& row) { return PathOrNull(paths, row.freed_path); })
          .Add("measure", kShown, [](const Allocation& row) { return Word(row.event().measure); })
          .Add("category", kShown, &MemoryRow::category)
          .Add("memory", kPlain, [](const Allocation& row) { return Word(row.event().memory); })
          .Add("rank", kShownRising, &Allocation::rank)
          .Add("device", kRising, [](const Allocation& row) { return IdOrNull(row.event().device); })
          .Add("address", kPlain, [](const Allocation& row) { return fmt::format("{:#x}", row.event().address); })
          .Add("async", kPlain, [](const Allocation& row) { return row.event().async; })
          .Add("live_at_peak", kShown, &Allocation::live_at_peak)
          .Add("outlives", kShown, [](const Allocation& row) { return row.path && !row.freed_path; })
          .SortedBy("bytes");
  // Sizes of different measures must not be added.
  if (std::ranges::any_of(analysis.memory(), [](const MemoryUse& use) {
        return use.driver_peak && use.measure == MemoryMeasure::kTensor;
      }))
    table.columns.front().traits = kShown;
  table.extra = MemoryFigures(analysis);
  table.extra["probed_update"] = OrNull(analysis.probed_step());
  return table;
}

QueryTable HeaviestTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  std::vector<StorageRow> rows;
  for (size_t i = 0; i < analysis.memory().size(); ++i) {
    const Scope& scope = analysis.selection().scopes[i];
    const Trace& trace = scope.trace();
    std::map<std::tuple<std::string_view, uint64_t, int64_t>, size_t> by_storage;
    for (const Tensor& tensor : trace.tensors) {
      const std::optional<int64_t> bytes = tensor.storage_bytes ? tensor.storage_bytes : tensor.bytes;
      const PathId path = scope.PathOf(tensor.origin);
      if (!bytes || (!path && !tensor.origin.declared_span)) continue;
      const size_t row =
          tensor.storage ? by_storage.try_emplace({tensor.device, *tensor.storage, *bytes}, rows.size()).first->second
                         : rows.size();
      if (row == rows.size()) rows.push_back({*bytes, &tensor, 0, path, tensor.category, trace.rank});
      rows[row].tensors += tensor.held && rows[row].tensors > 0 ? 0 : 1;
    }
    for (const Allocation& each : analysis.memory()[i].allocations) {
      if (trace.tensors.empty() && each.event().measure == MemoryMeasure::kTensor)
        rows.push_back({each.event().bytes, nullptr, 0, each.path, analysis.CategoryOf(trace, each), trace.rank});
    }
  }
  const bool none = rows.empty();
  std::erase_if(rows, [&selector](const StorageRow& row) {
    return !selector.PicksWithin(row.path) && !selector.Is(row.category) &&
           (row.first == nullptr || !selector.PicksName(row.first->name));
  });
  const Paths& paths = analysis.paths();
  const auto of_first = [](auto Tensor::* field) {
    return [field](const StorageRow& row) { return row.first != nullptr ? Json(row.first->*field) : Json(); };
  };
  QueryTable table =
      TableOf(std::move(rows))
          .Add("path", kShown, [&paths](const StorageRow& row) { return PathOrNull(paths, row.path); })
          .Add("bytes", kShownSum, &StorageRow::bytes)
          .Add("tensors", kShownSum, [](const StorageRow& row) { return If(row.first != nullptr, row.tensors); })
          .Add("category", kShown, &StorageRow::category)
          .Add("shape", kShown, of_first(&Tensor::shape))
          .Add("dtype", kPlain, of_first(&Tensor::dtype))
          .Add("device", kPlain, of_first(&Tensor::device))
          .Add("name", kShown, of_first(&Tensor::name))
          .Add("rank", kShownRising, &StorageRow::rank)
          .SortedBy("bytes");
  return FromProbes(std::move(table), analysis, none, gap::kNoTensors, "no tensors recorded");
}

}  // namespace tracegraph
