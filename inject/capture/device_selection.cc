#include "inject/capture/device_selection.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "schema/launch_tracking.h"

namespace tracegraph::inject {
namespace {

// A set of correlation ids: add them all, call Seal, then ask.
class IdSet {
 public:
  void Add(uint32_t id) {
    if (id != 0) ids_.push_back(id);
  }
  void Seal() { std::ranges::sort(ids_); }
  bool Has(uint32_t id) const { return std::ranges::binary_search(ids_, id); }
  bool Spans(uint32_t id) const { return !ids_.empty() && ids_.front() <= id && id <= ids_.back(); }

 private:
  std::vector<uint32_t> ids_;
};

template <typename Predicate>
IdSet CallIds(const DeviceRecords& records, Predicate wanted) {
  IdSet ids;
  for (const CallRecord& call : records.calls) {
    if (wanted(call)) ids.Add(call.correlation);
  }
  ids.Seal();
  return ids;
}

IdSet CallIdsDuring(const DeviceRecords& records, Interval capture) {
  return CallIds(records, [capture](const CallRecord& call) { return capture.Contains(call.time.start); });
}

bool Overlaps(Interval a, Interval b) { return a.start < b.end && b.start < a.end; }

// Keeps the capture's own event records, and for each event that it waits for, the last record from before it.
template <typename Owned>
void KeepEventRecords(DeviceRecords& records, Owned owned) {
  std::map<uint32_t, uint32_t> first_wait;  // The correlation id of the first wait on each event.
  for (const SyncRecord& sync : records.syncs) {
    uint32_t& first = first_wait.try_emplace(sync.event, sync.correlation).first->second;
    first = std::min(first, sync.correlation);
  }
  std::map<uint32_t, uint32_t> last_record;
  for (const EventRecord& event : records.events) {
    const auto wait = first_wait.find(event.event);
    if (wait != first_wait.end() && event.correlation < wait->second)
      last_record[event.event] = std::max(last_record[event.event], event.correlation);
  }
  std::erase_if(records.events, [&](const EventRecord& event) {
    const auto last = last_record.find(event.event);
    return !owned(event.correlation) && (last == last_record.end() || last->second != event.correlation);
  });
}

// CUPTI reports an allocation or a release once for each context of its device.
void DropRepeatsInOtherContexts(RecordList<MemoryRecord>& memory) {
  std::map<std::tuple<uint32_t, uint64_t, bool>, uint32_t> first_context;
  std::erase_if(memory, [&first_context](const MemoryRecord& record) {
    const std::tuple key(record.correlation, record.address, record.frees);
    return first_context.try_emplace(key, record.queue.context).first->second != record.queue.context;
  });
}

// CUPTI describes every GPU of the machine, and a hidden one may have the id of a visible one.
void KeepUsedDevices(DeviceRecords& records) {
  std::set<uint32_t> used;
  DeviceRecords::ForEachWork(records, [&used](const Work& work) { used.insert(work.queue.device); });
  for (const CopyRecord& copy : records.copies) used.insert({copy.source_device, copy.destination_device});
  for (const ContextRecord& context : records.contexts) used.insert(context.null_stream.device);
  const auto keep_if_any = [&records](auto wanted) {
    if (std::ranges::any_of(records.devices, wanted)) std::erase_if(records.devices, std::not_fn(wanted));
  };
  keep_if_any([](const DeviceRecord& device) { return device.visible; });
  keep_if_any([&used](const DeviceRecord& device) { return used.contains(device.device); });
}

}  // namespace

Progress MeasureProgress(const DeviceRecords& records, Interval capture) {
  const IdSet launched = CallIdsDuring(records, capture);
  Progress progress;
  IdSet arrived;
  uint32_t latest_ended = 0;  // The highest correlation id of work that has ended, or of a sync that has returned.
  DeviceRecords::ForEachWork(records, [&](const Work& work) {
    if (work.time.end != 0) latest_ended = std::max(latest_ended, work.correlation);
    if (!launched.Has(work.correlation)) return;
    // Not a record that was flushed while its work was still running.
    if (work.time.end != 0 || work.time.start == 0) arrived.Add(work.correlation);
    ++progress.work_in;
  });
  arrived.Seal();

  std::vector<const CallRecord*> calls;
  for (const CallRecord& call : records.calls) {
    if (call.name->role != schema::ApiRole::kOther) calls.push_back(&call);
  }
  std::ranges::sort(calls, {}, [](const CallRecord* call) { return call->time.start; });
  schema::ExpectedLaunches<const CallRecord*> expected;
  for (const CallRecord* call : calls) {
    expected.Add(call->name->role, call->result == 0, call);
    if (schema::WaitsForDevice(call->name->role) && call->result == 0)
      latest_ended = std::max(latest_ended, call->correlation);
  }
  for (const CallRecord* call : expected.launches()) {
    if (!launched.Has(call->correlation) || arrived.Has(call->correlation)) continue;
    // A CUDA graph may be empty or hold only events, and then it leaves no record.
    const bool excused = call->name->role == schema::ApiRole::kGraphLaunch && call->correlation < latest_ended;
    ++(excused ? progress.empty_graphs : progress.launches_waiting);
  }
  return progress;
}

schema::Untimed CheckTimes(Interval time, Interval plausible) {
  if (time.start == 0 || time.end == 0) return schema::Untimed::kMissing;
  if (time.end < time.start) return schema::Untimed::kReversed;
  if (time.start < plausible.start || time.end > plausible.end) return schema::Untimed::kImplausible;
  return schema::Untimed::kNo;
}

void SnapToLaunches(const DeviceRecords& records, std::vector<StepTimes>& steps, Interval& capture) {
  std::vector<std::pair<uint32_t, int64_t>> starts;
  for (const CallRecord& call : records.calls) {
    if (call.name->role == schema::ApiRole::kKernelLaunch && call.time.start != 0) {
      starts.emplace_back(call.correlation, call.time.start);
    }
  }
  std::ranges::sort(starts);
  const auto snap = [&](int64_t& time, uint32_t correlation, int64_t& capture_bound, int64_t recorded_bound) {
    const auto found = std::ranges::lower_bound(starts, std::pair(correlation, int64_t{0}));
    if (found == starts.end() || found->first != correlation || found->second > time) return;
    if (time == recorded_bound) capture_bound = found->second;
    time = found->second;
  };
  const Interval recorded = capture;
  for (StepTimes& step : steps) {
    snap(step.host.start, step.start_correlation, capture.start, recorded.start);
    snap(step.host.end, step.end_correlation, capture.end, recorded.end);
    step.host.end = std::max(step.host.end, step.host.start);
  }
}

int64_t KeepCapture(DeviceRecords& records, Interval capture, Interval plausible) {
  const IdSet known = CallIds(records, [](const CallRecord& /*call*/) { return true; });
  const IdSet inside = CallIdsDuring(records, capture);
  // A call's record can be lost. Correlation ids rise with time, so an unknown id within the capture's range of ids
  // counts as the capture's.
  const auto owned = [&](uint32_t id) { return inside.Has(id) || (!known.Has(id) && inside.Spans(id)); };
  const auto timed = [plausible](Interval time) { return CheckTimes(time, plausible) == schema::Untimed::kNo; };

  Interval window = capture;
  DeviceRecords::ForEachWork(records, [&](Work& work) {
    if (!known.Has(work.correlation) && known.Has(work.runtime_correlation)) {
      work.correlation = work.runtime_correlation;
    }
    if (owned(work.correlation) && timed(work.time)) window.end = std::max(window.end, work.time.end);
  });

  const auto unwanted_work = [&](const auto& record) {
    const Work& work = record.work;
    return !owned(work.correlation) && !(timed(work.time) && Overlaps(work.time, window));
  };
  std::erase_if(records.kernels, unwanted_work);
  std::erase_if(records.copies, unwanted_work);
  std::erase_if(records.fills, unwanted_work);

  IdSet launches;
  DeviceRecords::ForEachWork(records, [&](const Work& work) { launches.Add(work.correlation); });
  launches.Seal();
  // Calls that begin or end a CUDA graph capture are always kept, since they explain launches that ran nothing.
  const auto graph_capture_edge = [](const CallRecord& call) {
    return call.name->role == schema::ApiRole::kBeginCapture || call.name->role == schema::ApiRole::kEndCapture;
  };
  const int64_t implausible =
      std::ranges::count_if(records.calls, [&](const CallRecord& call) { return !timed(call.time); });
  std::erase_if(records.calls, [&](const CallRecord& call) {
    const bool wanted = Overlaps(call.time, capture) || capture.Contains(call.time.start) ||
                        launches.Has(call.correlation) || graph_capture_edge(call);
    return !wanted || !timed(call.time);
  });

  std::erase_if(records.syncs, [&](const SyncRecord& sync) { return !owned(sync.correlation); });
  KeepEventRecords(records, owned);
  const auto unwanted_instant = [&](const auto& record) {
    const bool wanted = known.Has(record.correlation) ? inside.Has(record.correlation) : capture.Contains(record.time);
    return !wanted;
  };
  std::erase_if(records.memory, unwanted_instant);
  DropRepeatsInOtherContexts(records.memory);
  std::erase_if(records.pools, unwanted_instant);
  KeepUsedDevices(records);
  std::erase_if(records.overheads, [&](const OverheadRecord& overhead) {
    return !timed(overhead.time) || !Overlaps(overhead.time, window);
  });

  // CUPTI returns buffers in any order. Sorted, the dump reads as a timeline and the analyzer has less to sort.
  std::ranges::sort(records.calls, {},
                    [](const CallRecord& call) { return std::tie(call.time.start, call.correlation); });
  const auto launch_order = [](const auto& record) {
    return std::tie(record.work.correlation, record.work.time.start);
  };
  std::ranges::sort(records.kernels, {}, launch_order);
  std::ranges::sort(records.copies, {}, launch_order);
  std::ranges::sort(records.fills, {}, launch_order);
  return implausible;
}

std::optional<Problem> ExplainNoKernels(const DeviceRecords& records) {
  using enum schema::CaptureGap;
  const auto explains = [](const Problem& problem) {
    return problem.code == kCuptiError || problem.code == kDeviceWaitTimeout || problem.code == kEmptyGraphs;
  };
  if (!records.kernels.empty() || std::ranges::any_of(records.problems, explains)) return std::nullopt;
  int64_t launches = 0;
  int64_t failed = 0;
  schema::ExpectedLaunches<uint32_t> expected;
  for (const CallRecord& call : records.calls) {
    expected.Add(call.name->role, call.result == 0, call.correlation);
    if (call.name->role != schema::ApiRole::kKernelLaunch) continue;
    ++launches;
    failed += call.result != 0 ? 1 : 0;
  }
  if (launches == 0) return std::nullopt;
  const char* reason = "CUPTI gave no record of them";
  if (expected.launches().empty())
    reason = failed == launches ? "they all returned an error" : "they were captured into a CUDA graph and not run";
  return Problem{kNoKernels, "no kernel came of the " + std::to_string(launches) + " launches: " + reason};
}

}  // namespace tracegraph::inject
