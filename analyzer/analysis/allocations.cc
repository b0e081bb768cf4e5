#include "analyzer/analysis/allocations.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <tuple>

namespace tracegraph {
namespace {

constexpr int64_t kHost = -2;  // The device number used for host memory.

int64_t SpaceOf(const MemoryEvent& event) {
  const bool on_host = event.memory == schema::MemoryKind::kPinned || event.memory == schema::MemoryKind::kPageable;
  return on_host ? kHost : event.device;
}

// The interval whose memory events represent the chosen steps: the probed step for tensors, if there is one.
Interval TimeOf(const Scope& scope, MemoryMeasure measure) {
  const std::optional<ProbedStep>& probed = scope.trace().probed;
  if (probed && measure == MemoryMeasure::kTensor) return probed->time;
  return scope.steps().front().owns.Hull(scope.steps().back().owns);
}

// The bytes in use on one GPU or on the host, and the event at which they peaked during the chosen steps.
struct Level {
  int64_t bytes = 0;
  std::optional<int64_t> peak;
  const MemoryEvent* peak_at = nullptr;

  void Observe(int64_t level, const MemoryEvent* at) {
    if (peak && level <= *peak) return;
    peak = level;
    peak_at = at;
  }
};

std::vector<Allocation> PairEvents(const Scope& scope) {
  std::vector<Allocation> allocations;
  absl::flat_hash_map<std::tuple<MemoryMeasure, int64_t, uint64_t>, size_t> live;
  for (const MemoryEvent& event : scope.trace().memory) {
    // Driver allocations are keyed without the device: their addresses are unique in the process, and a free may be
    // recorded against another device.
    const std::tuple key(event.measure, event.measure == MemoryMeasure::kDriver ? 0 : SpaceOf(event), event.address);
    const PathId path = scope.PlaceOf(event).path;
    if (event.existing && live.contains(key)) continue;
    if (!event.frees) {
      if (event.bytes > 0) live[key] = allocations.size();
      if (event.bytes > 0) allocations.push_back({.rank = scope.trace().rank, .made = &event, .path = path});
    } else if (const auto made = live.extract(key)) {
      allocations[made.mapped()].freed = &event;
      allocations[made.mapped()].freed_path = path;
    } else if (event.bytes > 0) {
      allocations.push_back({.rank = scope.trace().rank, .freed = &event, .freed_path = path});
    }
  }
  return allocations;
}

std::map<int64_t, Level> FindPeaks(const Scope& scope, const std::vector<Allocation>& allocations,
                                   MemoryMeasure measure) {
  const std::vector<MemoryEvent>& events = scope.trace().memory;
  std::vector<const Allocation*> allocation_of(events.size());
  for (const Allocation& allocation : allocations) {
    for (const MemoryEvent* event : {allocation.made, allocation.freed}) {
      if (event != nullptr) allocation_of[static_cast<size_t>(event - events.data())] = &allocation;
    }
  }
  std::map<int64_t, Level> levels;
  bool entered = false;
  for (size_t i = 0; i < events.size(); ++i) {
    const MemoryEvent& event = events[i];
    const bool owned = event.existing ? static_cast<bool>(scope.PathOf(event.origin))
                                      : event.measure == measure && scope.PlaceOf(event).path;
    // Memory in use when the steps begin counts towards the peak, even on a device that the steps never touch.
    if (!entered && (owned || event.time >= TimeOf(scope, measure).start)) {
      entered = true;
      for (auto& [space, level] : levels) level.Observe(level.bytes, &event - 1);
    }
    const Allocation* allocation = allocation_of[i];
    if (allocation == nullptr || event.measure != measure || (allocation->made == nullptr && !event.total_bytes))
      continue;
    Level& level = levels[SpaceOf(allocation->event())];
    const int64_t change = event.frees ? -allocation->event().bytes : event.bytes;
    // Clamped like each size, so that neither a reported nor a summed total can overflow.
    level.bytes = std::clamp(event.total_bytes.value_or(level.bytes + change), -kLargestTime, kLargestTime);
    if (owned) level.Observe(level.bytes, &event);
  }
  for (auto& [space, level] : levels) {
    if (!entered) level.Observe(level.bytes, &events.back());
  }
  return levels;
}

std::optional<int64_t> PoolPeak(const Scope& scope) {
  absl::flat_hash_map<uint64_t, int64_t> sizes;
  int64_t total = 0;
  std::optional<int64_t> peak;
  for (const PoolSample& sample : scope.trace().pools) {
    total += sample.bytes - std::exchange(sizes[sample.pool], sample.bytes);
    if (scope.Owns(sample.time)) peak = std::max(peak.value_or(0), total);
  }
  return peak;
}

std::optional<AllocatorSample> LargestReserve(const Scope& scope) {
  std::optional<AllocatorSample> largest;
  for (const AllocatorSample& sample : scope.trace().allocator_samples) {
    if ((!largest || sample.reserved_bytes > largest->reserved_bytes) && scope.PathOf(sample.origin)) largest = sample;
  }
  return largest;
}

}  // namespace

std::optional<Retained> FindRetained(const Scope& scope, MemoryMeasure measure) {
  const StepList& list = scope.list();
  const std::optional<ProbedStep>& probed = scope.trace().probed;
  const Step* chosen = &scope.steps().front();
  const auto recorded = [&](ptrdiff_t offset) {
    const ptrdiff_t row = chosen - list.steps.data() + offset;
    return row >= 0 && row < std::ssize(list.steps) && chosen[offset].state == schema::StepState::kCaptured;
  };
  Interval first = chosen->owns;
  std::optional<Nanos> until;
  bool looks_back = false;
  if (probed && measure == MemoryMeasure::kTensor) {
    first = probed->time;
    until = probed->watched_until;
  } else if (recorded(0) && recorded(1)) {
    until = chosen[1].owns.end;
  } else if (recorded(0) && recorded(-1)) {
    first = chosen[-1].owns;
    until = chosen->owns.end;
    looks_back = true;
  }
  if (!until) return std::nullopt;
  // By size: the path at which the chosen step allocates a buffer that it does not free.
  absl::flat_hash_map<int64_t, PathId> made_again;
  // An optimizer's state is made once for each parameter, so it is no growth.
  absl::flat_hash_set<uint64_t> state;
  for (const Tensor& tensor : scope.trace().tensors) {
    if (tensor.storage && tensor.category == "optimizer_state") state.insert(*tensor.storage);
  }
  Retained retained;
  for (const Allocation& allocation : PairEvents(scope)) {
    if (allocation.event().measure != measure) continue;
    if (looks_back && allocation.path && !allocation.freed_path) made_again[allocation.event().bytes] = allocation.path;
    const bool older = allocation.is_older() || allocation.made->time < first.start;
    const Nanos freed = allocation.freed != nullptr ? allocation.freed->origin.time : kLargestTime;
    if (older && Interval{first.end, *until}.Contains(freed)) retained.growth_bytes -= allocation.event().bytes;
    if (older || allocation.made->time >= first.end || freed < *until) continue;
    if (freed == kLargestTime && state.contains(allocation.event().address)) continue;
    retained.survivors.push_back(allocation);
    retained.growth_bytes += allocation.event().bytes;
  }
  if (!looks_back) return retained;
  std::erase_if(retained.survivors, [&](Allocation& each) {
    each.path = made_again[each.event().bytes];
    if (!each.path) retained.growth_bytes -= each.event().bytes;
    return !each.path;
  });
  return retained;
}

MemoryUse FollowAllocations(const Scope& scope) {
  MemoryUse use{{.pool_peak = PoolPeak(scope), .reserve = LargestReserve(scope)}, PairEvents(scope)};
  if (use.allocations.empty()) return use;
  const bool tensors = std::ranges::any_of(use.allocations, [](const Allocation& allocation) {
    return allocation.event().measure == MemoryMeasure::kTensor;
  });
  const MemoryMeasure measure = tensors ? MemoryMeasure::kTensor : MemoryMeasure::kDriver;
  const std::map<int64_t, Level> levels = FindPeaks(scope, use.allocations, measure);
  for (const auto& [space, level] : levels) {
    if (level.peak.value_or(0) == 0) continue;
    use.measure = measure;
    if (space == kHost) use.host_peak = level.peak;
    if (space != kHost) use.device_peaks[space] = level.peak.value_or(0);
  }

  for (const auto& [space, level] : tensors ? FindPeaks(scope, use.allocations, MemoryMeasure::kDriver) : levels) {
    if (space != kHost && level.peak > 0) use.driver_peak = std::max(use.driver_peak, level.peak);
  }

  std::erase_if(use.allocations, [&scope](const Allocation& allocation) {
    const Interval chosen = TimeOf(scope, allocation.event().measure);
    if (allocation.path || allocation.freed_path) return false;
    return allocation.made == nullptr || allocation.made->time >= chosen.end ||
           (allocation.freed != nullptr && allocation.freed->time < chosen.start);
  });
  use.followed = use.measure || !use.allocations.empty();
  for (Allocation& allocation : use.allocations) {
    const MemoryEvent& event = allocation.event();
    if (event.measure != measure) continue;
    if (allocation.is_older() && allocation.freed_path) use.freed_older_bytes += event.bytes;
    if (allocation.path && !allocation.freed_path) use.outliving_bytes += event.bytes;
    const auto level = levels.find(SpaceOf(event));
    if (level == levels.end() || level->second.peak_at == nullptr) continue;
    // Events are in one array sorted by time, so comparing pointers compares times.
    const MemoryEvent* peak = level->second.peak_at;
    const bool made_by_then = allocation.made != nullptr ? allocation.made <= peak : event.total_bytes.has_value();
    allocation.live_at_peak = made_by_then && (allocation.freed == nullptr || allocation.freed > peak);
  }
  return use;
}

}  // namespace tracegraph
