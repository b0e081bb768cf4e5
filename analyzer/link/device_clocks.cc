#include "analyzer/link/device_clocks.h"

#include <algorithm>
#include <map>

#include "analyzer/base/format.h"
#include "analyzer/link/repairs.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

using ClockLimits = std::vector<ClockLimit>;
using schema::ApiRole;

constexpr Nanos kMicrosecond = 1000;
constexpr Nanos kWildShift = 1'000'000;
constexpr int kLower = 1;  // Multiplied by its side's sign, a tighter limit is always the larger one.
constexpr int kUpper = -1;

Nanos Loosened(const ClockLimit& limit, Nanos time, int side) {
  return limit.offset - (side * DriftOver(time - limit.time));
}

// Appends `limit`, and drops any limit that another implies under clock drift. Limits must be added in time order.
void AddLimit(ClockLimits& limits, const ClockLimit& limit, int side) {
  if (!limits.empty() && side * Loosened(limits.back(), limit.time, side) >= side * limit.offset) return;
  while (!limits.empty() && side * Loosened(limit, limits.back().time, side) >= side * limits.back().offset)
    limits.pop_back();
  limits.push_back(limit);
}

// The tightest limit at `time`. No limit implies another, so it is one of the two next to `time`. `limits` must not be
// empty.
const ClockLimit& TightestAt(const ClockLimits& limits, Nanos time, int side) {
  const auto after = std::ranges::lower_bound(limits, time, {}, &ClockLimit::time);
  if (after == limits.begin() || after == limits.end()) return after == limits.end() ? after[-1] : *after;
  return side * Loosened(*after, time, side) > side * Loosened(after[-1], time, side) ? *after : after[-1];
}

// Finds upper limits on the clock offset from syncs and blocking memcpys. It walks the calls in order, and tracks for
// each stream the last work to end among the work whose launch call has returned.
class WaitFinder {
 public:
  explicit WaitFinder(const Trace& trace) : trace_(trace) {
    for (const Sync& sync : trace.syncs) syncs_[sync.correlation] = &sync;
    for (const EventRecord& record : trace.event_records) records_[record.correlation] = &record;
    one_device_ = std::ranges::all_of(
        trace.ops, [&trace](const DeviceOp& op) { return op.queue.device == trace.ops.front().queue.device; });
  }

  // The limits are not sorted.
  ClockLimits Find() && {
    for (const CallId id : trace_.calls.ids()) {
      const Call& call = trace_.calls[id];
      const bool waits =
          call.role == ApiRole::kDeviceSync || call.role == ApiRole::kStreamSync || call.role == ApiRole::kEventSync;
      if (call.failed || (!waits && call.role != ApiRole::kEventRecord)) continue;
      LaunchUpTo(call.time.start);
      waits ? AddWait(id) : AddRecord(call);
    }
    for (const OpId id : trace_.ops.ids()) {
      const DeviceOp& op = trace_.ops[id];
      if (op.timed && op.call && op.kind == OpKind::kCopy && op.direction == schema::CopyDirection::kDeviceToHost &&
          trace_.calls[op.call].role == ApiRole::kBlockingCopy && !trace_.calls[op.call].failed)
        Prove(id, op.call);
    }
    return std::move(limits_);
  }

 private:
  void LaunchUpTo(Nanos time) {
    for (; next_ < trace_.ops.size(); ++next_) {
      const DeviceOp& op = trace_.ops[OpId(next_)];
      if (!op.timed || !op.call) continue;
      if (trace_.calls[op.call].time.end > time) return;
      OpId& last = streams_[op.queue.stream][op.queue];
      if (!last || trace_.ops[last].time.end < op.time.end) unsynced_[op.queue] = last = OpId(next_);
    }
  }

  static bool Agree(int64_t a, int64_t b) { return a == kUnknown || b == kUnknown || a == b; }

  OpId LastOn(const Queue& named) const {
    const auto found = streams_.find(named.stream);
    if (named.stream == kUnknown || found == streams_.end()) return {};
    for (const auto& [queue, last] : found->second) {
      if (Agree(queue.device, named.device) && Agree(queue.context, named.context)) return last;
    }
    return {};
  }

  void AddRecord(const Call& call) {
    if (const auto found = records_.find(call.correlation); found != records_.end())
      events_[{found->second->event, found->second->event_sync}] = LastOn(found->second->queue);
  }

  void AddWait(CallId id) {
    const Call& call = trace_.calls[id];
    const auto found = syncs_.find(call.correlation);
    const Sync sync = found != syncs_.end() ? *found->second : Sync();
    if (call.role == ApiRole::kStreamSync) Prove(LastOn(sync.queue), id);
    if (call.role == ApiRole::kEventSync && sync.event != kUnknown) Prove(events_[{sync.event, sync.event_sync}], id);
    if (call.role == ApiRole::kDeviceSync) AddDeviceSync(id, sync.queue);
  }

  // A later sync proves no more about the same work than the first one did.
  void AddDeviceSync(CallId id, const Queue& synced) {
    if (!one_device_ && synced.device == kUnknown && synced.context == kUnknown) return;
    for (auto each = unsynced_.begin(); each != unsynced_.end();) {
      const auto& [queue, last] = *each;
      const bool named = (synced.device != kUnknown && queue.device == synced.device) ||
                         (synced.context != kUnknown && queue.context == synced.context);
      const bool waits =
          (one_device_ || named) && Agree(queue.device, synced.device) && Agree(queue.context, synced.context);
      if (waits) Prove(last, id);
      each = waits ? unsynced_.erase(each) : std::next(each);
    }
  }

  void Prove(OpId op, CallId call) {
    const Nanos returned = trace_.calls[call].time.end;
    if (op) limits_.push_back({returned, returned - trace_.ops[op].time.end + trace_.resolution, op, call});
  }

  const Trace& trace_;
  bool one_device_ = false;
  size_t next_ = 0;
  absl::flat_hash_map<int64_t, const Sync*> syncs_;
  absl::flat_hash_map<int64_t, const EventRecord*> records_;
  absl::flat_hash_map<int64_t, std::map<Queue, OpId>> streams_;  // By stream id.
  std::map<Queue, OpId> unsynced_;                               // Those of them that no device sync has waited for.
  absl::flat_hash_map<std::pair<int64_t, int64_t>, OpId> events_;
  ClockLimits limits_;
};

std::string Describe(const Trace& trace, const ClockLimit& limit) {
  const DeviceOp& op = trace.ops[limit.op];
  const std::string work = op.kind == OpKind::kKernel
                               ? Quote(Shorten(schema::ShortKernelName(trace.names[op.name]), 40))
                               : "a " + std::string(schema::NameOf(op.kind));
  return fmt::format("{} (correlation {}) against {} (correlation {})", work, op.correlation,
                     Quote(Shorten(trace.names[trace.calls[limit.call].name], 40)),
                     trace.calls[limit.call].correlation);
}

void Contradict(const Trace& trace, DeviceClock& clock, const ClockLimit& a, const ClockLimit& b, Nanos clash) {
  if (clash <= clock.clash) return;
  clock.state = ClockState::kContradictory;
  clock.clash = clash;
  clock.conflict = fmt::format("{} and {} clash by {}", Describe(trace, a), Describe(trace, b), FormatDuration(clash));
}

// The two largest lower limits among all launches.
using Largest = std::array<ClockLimit, 2>;

void Classify(const Trace& trace, DeviceClock& clock, const Largest& largest) {
  clock.state = clock.upper.empty() ? ClockState::kOneSided : ClockState::kConsistent;
  for (const ClockLimit& upper : clock.upper) {
    const ClockLimit& lower = TightestAt(clock.lower, upper.time, kLower);
    Contradict(trace, clock, lower, upper, Loosened(lower, upper.time, kLower) - upper.offset);
  }
  // With no sync to contradict it, a single bad timestamp would shift all of the GPU's times.
  const Nanos least = largest[0].offset;
  if (clock.upper.empty() && largest[1].op && least > kWildShift && largest[1].offset <= 0)
    Contradict(trace, clock, largest[0], largest[1], least);
  if (clock.state == ClockState::kContradictory) return;

  const Nanos most =
      clock.upper.empty() ? 4 * kLargestTime : std::ranges::min(clock.upper, {}, &ClockLimit::offset).offset;
  if (least > most) {  // The clock drifts, so no single shift suits the whole trace.
    clock.shift = std::clamp<Nanos>(0, most, least);
  } else if (least > 0) {
    clock.shift = std::min(least + trace.resolution, most);
  } else if (most < 0) {
    clock.shift = std::max(most - trace.resolution, least);
  }
  if (clock.shift != 0) clock.state = ClockState::kShifted;
  for (ClockLimits* limits : {&clock.lower, &clock.upper}) {
    for (ClockLimit& limit : *limits) limit.offset -= clock.shift;
  }
}

// Work that began before a wait for it returned, and seems to go on for many times as long after, has a corrupt
// duration. No offset between the clocks would explain that, since it could not have begun before its launch.
void CutCorruptDurations(Trace& trace, ClockLimits& waits) {
  constexpr Nanos kOverrunFactor = 10;
  for (ClockLimit& wait : waits) {
    const DeviceOp& op = trace.ops[wait.op];
    const Nanos overrun = op.time.end - wait.time;
    if (op.time.start < wait.time && overrun > std::max(kWildShift, kOverrunFactor * (wait.time - op.launched_at)))
      CutDuration(trace, wait.op, wait.time, "a sync that waited for it returned long before its end");
    wait.offset = wait.time - op.time.end + trace.resolution;
  }
}

// Older PyTorch writes whole microseconds.
Nanos ResolutionOf(const Trace& trace) {
  const auto whole = [](const auto& row) {
    return row.time.start % kMicrosecond == 0 && row.time.end % kMicrosecond == 0;
  };
  return trace.provenance.format == "pytorch" && std::ranges::all_of(trace.ops, whole) &&
                 std::ranges::all_of(trace.calls, whole)
             ? kMicrosecond
             : 0;
}

}  // namespace

void PlaceDeviceClocks(Trace& trace) {
  trace.resolution = ResolutionOf(trace);
  std::map<int64_t, std::pair<DeviceClock, Largest>> clocks;
  for (const OpId id : trace.ops.ids()) {
    const DeviceOp& op = trace.ops[id];
    if (!op.timed || !op.call) continue;
    auto& [clock, largest] = clocks[op.queue.device];
    const ClockLimit limit{op.launched_at, op.launched_at - op.time.start - trace.resolution, id, op.call};
    AddLimit(clock.lower, limit, kLower);
    if (!largest[1].op || limit.offset > largest[1].offset) largest[1] = limit;
    if (!largest[0].op || largest[1].offset > largest[0].offset) std::swap(largest[0], largest[1]);
  }
  if (clocks.empty()) return;
  ClockLimits waits = WaitFinder(trace).Find();
  std::ranges::stable_sort(waits, {}, &ClockLimit::time);
  CutCorruptDurations(trace, waits);
  for (const ClockLimit& wait : waits) AddLimit(clocks[trace.ops[wait.op].queue.device].first.upper, wait, kUpper);

  for (auto& [device, found] : clocks) {
    DeviceClock& clock = trace.device_clocks.emplace_back(std::move(found.first));
    clock.device = device;
    Classify(trace, clock, found.second);
    if (clock.state == ClockState::kContradictory)
      trace.gaps.Add(gap::kDeviceClockContradictory,
                     fmt::format("no offset suits device {}: {}", device, clock.conflict));
    if (clock.shift == 0) continue;
    trace.gaps.Add(gap::kDeviceClockShifted,
                   fmt::format("device {}'s times were impossible as recorded, and were moved {} {}", device,
                               FormatDuration(std::abs(clock.shift)), clock.shift > 0 ? "later" : "earlier"));
    for (DeviceOp& op : trace.ops) {
      if (op.timed && op.queue.device == device) op.time = {op.time.start + clock.shift, op.time.end + clock.shift};
    }
  }
}

DeviceClockFacts ClockAt(const DeviceClock& clock, Nanos time) {
  DeviceClockFacts facts{
      .device = clock.device, .state = clock.state, .shift = clock.shift, .conflict = clock.conflict};
  if (clock.state == ClockState::kContradictory) return facts;
  facts.low = Loosened(TightestAt(clock.lower, time, kLower), time, kLower);
  if (!clock.upper.empty()) facts.high = Loosened(TightestAt(clock.upper, time, kUpper), time, kUpper);
  return facts;
}

}  // namespace tracegraph
