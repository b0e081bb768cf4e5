#include "analyzer/results/memory_figures.h"

#include <algorithm>
#include <map>

#include "analyzer/base/format.h"
#include "analyzer/base/stats.h"

namespace tracegraph {
namespace {

constexpr size_t kMostCategories = 10;
constexpr size_t kLongestCategory = 32;

// The peak of a rank's fullest device or, for a program on the CPU, of its tensors there.
std::pair<std::optional<int64_t>, std::optional<int64_t>> PeakAndDevice(const MemoryPeaks& use) {
  if (use.device_peaks.empty())
    return {use.measure == MemoryMeasure::kTensor ? use.host_peak : std::nullopt, std::nullopt};
  const auto fullest = std::ranges::max_element(use.device_peaks, {}, [](const auto& entry) { return entry.second; });
  return {fullest->second, fullest->first};
}

bool IsIn(const MemoryEvent& event, std::optional<int64_t> device) {
  const bool on_host = event.memory == schema::MemoryKind::kPinned || event.memory == schema::MemoryKind::kPageable;
  return device ? !on_host && event.device == device : on_host;
}

// The peak by category, summing to the peak. "other" takes the rest, since an allocator's own totals include memory
// from before the recording.
std::vector<LiveBytes> LiveAtPeak(const Analysis& analysis, size_t rank) {
  const auto [peak, device] = PeakAndDevice(analysis.profiles()[rank]->memory);
  std::map<std::string_view, int64_t> bytes;
  if (const Scope* scope = analysis.selection().ranks[rank].scope) {
    for (const Allocation& each : analysis.MemoryOf(*scope).allocations) {
      if (each.live_at_peak && IsIn(each.event(), device))
        bytes[analysis.CategoryOf(scope->trace(), each)] += each.event().bytes;
    }
  }
  bytes.erase("other");
  std::vector<std::pair<std::string_view, int64_t>> sorted(bytes.begin(), bytes.end());
  std::ranges::stable_sort(sorted, {}, [](const auto& entry) { return -entry.second; });
  sorted.resize(std::min(sorted.size(), kMostCategories));
  std::vector<LiveBytes> list;
  int64_t rest = peak.value_or(0);
  for (const auto& [category, size] : sorted) {
    list.push_back({Shorten(category, kLongestCategory), size});
    rest -= size;
  }
  if (rest != 0) list.push_back({"other", rest});
  return list;
}

}  // namespace

void Declare(FieldList<LiveBytes>& f) {
  f.Add("category", &LiveBytes::category, "What the memory is for, such as `parameter` or `activation`.");
  f.Add("bytes", &LiveBytes::bytes, kBytes, "How much of it was live at the peak.");
}

void Declare(FieldList<MemoryFigures>& f) {
  using M = MemoryFigures;
  f.Add("measure", &M::measure,
        "What the peak counts: tensors where they were recorded, and else the driver's allocations.");
  f.Add("peak_bytes", &M::peak_bytes, kBytes,
        "The most that was in use on the fullest GPU, or by tensors on the CPU if there is none.");
  f.Add("host_peak_bytes", &M::host_peak_bytes, kBytes, "The most pinned memory, or tensors on the CPU, in use.");
  f.Add("driver_peak_bytes", &M::driver_peak_bytes, kBytes,
        "The most that the driver had allocated on the fullest GPU.");
  f.Add("pool_peak_bytes", &M::pool_peak_bytes, kBytes, "The most that the stream-ordered allocator's pools held.");
  f.Add("reserved_bytes", &M::reserved_bytes, kBytes, "The most that a caching allocator held from the driver.");
  f.Add("allocator_peak_bytes", &M::allocator_peak_bytes, kBytes,
        "The most that this allocator ever had in use, by its own count.");
  f.Add("outliving_bytes", &M::outliving_bytes, kBytes,
        "Allocated in the analysed steps and not freed in them, over all ranks.");
  f.Add("freed_older_bytes", &M::freed_older_bytes, kBytes,
        "Allocated earlier and freed in the analysed steps, over all ranks.");
  f.Add("live_at_peak", &M::live_at_peak, "The peak by category. It sums to `peak_bytes`.");
}

MemoryFigures MemoryFiguresOf(const Analysis& analysis) {
  const std::vector<const RankProfile*>& ranks = analysis.profiles();
  MemoryFigures most;
  for (const RankProfile* rank : ranks) most.measure = std::max(most.measure, rank->memory.measure);
  size_t fullest = 0;
  for (size_t i = 0; i < ranks.size(); ++i) {
    const MemoryPeaks& use = ranks[i]->memory;
    most.pool_peak_bytes = std::max(most.pool_peak_bytes, use.pool_peak);
    most.driver_peak_bytes = std::max(most.driver_peak_bytes, use.driver_peak);
    if (use.reserve) {
      most.reserved_bytes = std::max(most.reserved_bytes.value_or(0), use.reserve->reserved_bytes);
      most.allocator_peak_bytes = std::max(most.allocator_peak_bytes, use.reserve->peak_bytes);
    }
    if (use.measure ? use.measure != most.measure : !use.followed) continue;
    if (const std::optional<int64_t> peak = PeakAndDevice(use).first; peak > most.peak_bytes) {
      most.peak_bytes = peak;
      fullest = i;
    }
    most.host_peak_bytes = std::max(most.host_peak_bytes, use.host_peak);
    most.outliving_bytes = most.outliving_bytes.value_or(0) + use.outliving_bytes;
    most.freed_older_bytes = most.freed_older_bytes.value_or(0) + use.freed_older_bytes;
  }
  if (most.peak_bytes) most.live_at_peak = LiveAtPeak(analysis, fullest);
  return most;
}

void Declare(FieldList<MemoryCurve>& f) {
  f.Add("rank", &MemoryCurve::rank, "The rank with the highest peak.");
  f.Add("device", &MemoryCurve::device, "Its fullest GPU; null for the CPU.");
  f.Add("points", &MemoryCurve::points, "Pairs of a time in nanoseconds and the bytes then in use.");
}

std::optional<MemoryCurve> MemoryCurveOf(const Analysis& analysis, size_t most) {
  if (analysis.memory().empty()) return {};
  const MemoryUse& use = *std::ranges::max_element(
      analysis.memory(), {}, [](const MemoryUse& each) { return std::pair(each.measure, PeakAndDevice(each).first); });
  const std::optional<int64_t> device = PeakAndDevice(use).second;
  // Events are in one array sorted by time, so sorting by pointer sorts by time.
  std::vector<std::pair<const MemoryEvent*, int64_t>> changes;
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
  std::vector<std::array<int64_t, 2>> points;
  const size_t stride = (changes.size() + most - 1) / most;
  for (size_t i = 0; i < changes.size(); ++i) {
    const auto& [event, change] = changes[i];
    level = event->total_bytes.value_or(SaturatingSum(level, change));
    if (i % stride == 0) points.push_back({event->origin.time, level});
    if (level > points.back()[1]) points.back() = {event->origin.time, level};
  }
  return MemoryCurve{use.allocations.front().rank, device, std::move(points)};
}

}  // namespace tracegraph
