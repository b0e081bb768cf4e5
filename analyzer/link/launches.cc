#include "analyzer/link/launches.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <span>
#include <tuple>
#include <vector>

#include "analyzer/base/sorting.h"
#include "analyzer/base/stats.h"
#include "analyzer/link/span_tree.h"
#include "schema/kernel_names.h"
#include "schema/launch_tracking.h"

namespace tracegraph {
namespace {

// Returns a function that caches `compute(text)` for each NameId.
template <typename Compute>
auto ByName(const Trace& trace, Compute compute) {
  using Value = decltype(compute(std::string_view()));
  return [&trace, compute, cache = absl::flat_hash_map<NameId, Value>()](NameId name) mutable {
    const auto [entry, added] = cache.try_emplace(name);
    if (added) entry->second = compute(trace.names[name]);
    return entry->second;
  };
}

// Trace::CallWith, for ids that mostly rise. The next one is then a few entries on, which needs no search.
class CallCursor {
 public:
  explicit CallCursor(const Trace& trace) : trace_(trace), at_(trace.calls_by_correlation.begin()) {}

  CallId With(int64_t correlation) {
    constexpr int kMostMoves = 8;
    const auto end = trace_.calls_by_correlation.end();
    for (int moves = 0; moves < kMostMoves && at_ != end && trace_.calls[*at_].correlation < correlation; ++moves)
      ++at_;
    if (at_ == end || trace_.calls[*at_].correlation != correlation) at_ = trace_.FindCorrelation(correlation);
    return at_ != end && trace_.calls[*at_].correlation == correlation ? *at_ : CallId();
  }

 private:
  const Trace& trace_;
  std::vector<CallId>::const_iterator at_;
};

void LinkCalls(Trace& trace) {
  SortNearlySorted(trace.calls, [&trace](const Call& a, const Call& b) {
    if (a.time.start != b.time.start) return a.time.start < b.time.start;
    return std::tuple(a.correlation, b.time.end, trace.threads[a.thread].tid, trace.names[a.name]) <
           std::tuple(b.correlation, a.time.end, trace.threads[b.thread].tid, trace.names[b.name]);
  });
  auto role_of = ByName(trace, schema::RoleOfApi);
  std::vector<CallId>& index = trace.calls_by_correlation;
  index.reserve(trace.calls.size());
  SpanCursor spans(trace);
  for (const CallId id : trace.calls.ids()) {
    Call& call = trace.calls[id];
    call.role = role_of(call.name);
    call.span = spans.Innermost(call.thread, call.time);
    if (call.correlation != kUnknown) index.push_back(id);
  }
  // A runtime call and the driver call beneath it may share a correlation id. The runtime call is kept, since the
  // program made it.
  const auto key = [&trace](CallId id) {
    return std::tuple(trace.calls[id].correlation, trace.calls[id].api != schema::Api::kRuntime, id);
  };
  SortNearlySorted(index, [&key](CallId a, CallId b) { return key(a) < key(b); });
  const auto repeats = std::ranges::unique(index, {}, [&trace](CallId id) { return trace.calls[id].correlation; });
  index.erase(repeats.begin(), repeats.end());
}

// Correlation ids rise with time, so work with no launch record was launched just after the call with the next lower
// id.
Nanos GuessLaunch(const Trace& trace, const DeviceOp& op) {
  const std::vector<CallId>& index = trace.calls_by_correlation;
  if (op.correlation == kUnknown || index.empty()) return op.time.start;
  const auto next = trace.FindCorrelation(op.correlation);
  if (next == index.begin()) return kBeforeRecording;
  return next != index.end() || !op.timed ? trace.calls[*std::prev(next)].time.start : op.time.start;
}

// Kineto gives RCCL's kernels no correlation id. They are paired, in order, with the launches that have no work, if no
// kernel then starts before its launch. Kernels to spare were launched before the recording.
void PairWorkWithoutIds(Trace& trace) {
  std::vector<DeviceOp*> kernels;
  for (DeviceOp& op : trace.ops) {
    if (op.correlation == kUnknown && op.kind == OpKind::kKernel && op.timed) kernels.push_back(&op);
  }
  if (kernels.empty()) return;
  absl::flat_hash_set<int64_t> with_work;
  for (const DeviceOp& op : trace.ops) with_work.insert(op.correlation);
  std::vector<const Call*> launches;
  for (const CallId id : trace.calls_by_correlation) {
    const Call& call = trace.calls[id];
    if (call.role == schema::ApiRole::kKernelLaunch && !call.failed && !with_work.contains(call.correlation))
      launches.push_back(&call);
  }
  std::ranges::stable_sort(kernels, {}, [](const DeviceOp* op) { return op->time.start; });
  const std::span<DeviceOp*> paired = std::span(kernels).last(std::min(kernels.size(), launches.size()));
  for (size_t i = 0; i < paired.size(); ++i) {
    if (paired[i]->time.start < launches[i]->time.start) return;
  }
  for (size_t i = 0; i < paired.size(); ++i) paired[i]->correlation = launches[i]->correlation;
}

void LinkOps(Trace& trace) {
  auto traits_of = ByName(trace, [](std::string_view name) {
    return std::pair(schema::ClassOfKernel(name), schema::PrecisionOfKernel(name));
  });
  CallCursor calls(trace);
  for (DeviceOp& op : trace.ops) {
    if (op.kind == OpKind::kKernel) std::tie(op.class_by_name, op.precision) = traits_of(op.name);
    op.communication = op.class_by_name == schema::KernelClass::kCommunication;
    op.call = calls.With(op.correlation);
    if (op.call) trace.calls[op.call].has_work = true;
    op.launched_at = op.call ? trace.calls[op.call].time.start : GuessLaunch(trace, op);
  }
  SortNearlySorted(trace.ops, [&trace](const DeviceOp& a, const DeviceOp& b) {
    if (a.launched_at != b.launched_at) return a.launched_at < b.launched_at;
    const auto key = [&trace](const DeviceOp& op) {
      return std::tuple(op.correlation, op.time.start, op.time.end, op.queue, op.kind, trace.names[op.name], op.bytes);
    };
    return key(a) < key(b);
  });
}

void MarkDataLoading(Trace& trace) {
  constexpr Nanos kLittleOneIn = 10;
  struct StreamUse {
    ThreadId thread;
    bool shared = false;
    bool uploads = false;
    Nanos other_work = 0;
  };
  absl::flat_hash_map<std::pair<int64_t, int64_t>, StreamUse> streams;
  Nanos all = 0;
  for (DeviceOp& op : trace.ops) {
    if (!op.call) continue;
    op.loads_data = op.kind == OpKind::kCopy && op.direction == schema::CopyDirection::kHostToDevice;
    const ThreadId thread = trace.calls[op.call].thread;
    StreamUse& use = streams.try_emplace({op.queue.device, op.queue.stream}, StreamUse{thread}).first->second;
    use.shared |= use.thread != thread || op.communication;
    use.uploads |= op.loads_data;
    const Nanos work = op.timed && !op.loads_data ? op.time.length() : 0;
    use.other_work = SaturatingSum(use.other_work, work);
    all = SaturatingSum(all, work);
  }
  absl::erase_if(streams, [all](const auto& entry) {
    return entry.second.shared || !entry.second.uploads || entry.second.other_work > all / kLittleOneIn;
  });
  if (streams.empty()) return;
  for (DeviceOp& op : trace.ops) op.loads_data |= op.call && streams.contains({op.queue.device, op.queue.stream});
}

void FindLaunchesWithoutWork(Trace& trace) {
  schema::ExpectedLaunches<CallId> expected;
  CallCursor calls(trace);
  for (const CallId id : trace.calls.ids()) {
    const Call& call = trace.calls[id];
    if (call.role != schema::ApiRole::kOther && calls.With(call.correlation) == id)
      expected.Add(call.role, !call.failed, id);
  }
  // This gap means that the capture library saw no work pending for the graph launches that have none, so nothing was
  // lost.
  const bool empty_graphs = trace.gaps.Has({schema::NameOf(schema::CaptureGap::kEmptyGraphs)});
  for (const CallId id : expected.launches()) {
    Call& call = trace.calls[id];
    const bool excused = empty_graphs && call.role == schema::ApiRole::kGraphLaunch;
    call.lacks_work = !call.has_work && !excused;
  }
}

void MarkCapturedLaunches(Trace& trace) {
  int64_t open = 0;
  for (const CallId id : trace.calls.ids()) {
    Call& call = trace.calls[id];
    if (call.role == schema::ApiRole::kBeginCapture && !call.failed) ++open;
    if (call.role == schema::ApiRole::kEndCapture) open = std::max<int64_t>(open - 1, 0);
    call.captured = open > 0 && call.role == schema::ApiRole::kKernelLaunch && !call.has_work && !call.failed &&
                    (call.correlation == kUnknown || trace.CallWith(call.correlation) == id);
  }
}

void LinkMemory(Trace& trace) {
  for (MemoryEvent& event : trace.memory) {
    event.call = trace.CallWith(event.correlation);
    if (!event.time && event.call) event.time = trace.calls[event.call].time.start;
    event.origin.time = event.time.value_or(0);
  }
  std::erase_if(trace.memory, [](const MemoryEvent& event) { return !event.time; });
  // The sort is stable because an allocator can free and reuse an address within one clock tick, and then only the
  // file's order shows which came first.
  std::ranges::stable_sort(trace.memory, {},
                           [](const MemoryEvent& event) { return std::pair(event.time, event.correlation); });
  std::ranges::sort(trace.pools, {},
                    [](const PoolSample& sample) { return std::tuple(sample.time, sample.pool, sample.bytes); });
}

}  // namespace

void LinkLaunches(Trace& trace) {
  LinkCalls(trace);
  PairWorkWithoutIds(trace);
  LinkOps(trace);
  MarkDataLoading(trace);
  FindLaunchesWithoutWork(trace);
  MarkCapturedLaunches(trace);
  LinkMemory(trace);
}

}  // namespace tracegraph
