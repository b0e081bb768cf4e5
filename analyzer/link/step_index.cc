#include "analyzer/link/step_index.h"

#include <algorithm>
#include <bit>

#include "analyzer/base/sorting.h"
#include "analyzer/link/counters.h"
#include "analyzer/link/launches.h"
#include "schema/range_names.h"

namespace tracegraph {
namespace {

RowRange CallsDuring(const Trace& trace, Interval time) {
  const auto row = [&trace](Nanos start) {
    const auto found =
        std::ranges::lower_bound(trace.calls, start, {}, [](const Call& call) { return call.time.start; });
    return static_cast<size_t>(found - trace.calls.begin());
  };
  return {row(time.start), row(std::max(time.start, time.end))};
}

// Correlation ids rise with time, so a call that was not recorded is placed at the recorded one before it.
Nanos TimeOfCall(const Trace& trace, int64_t correlation) {
  if (const CallId call = trace.CallWith(correlation)) return trace.calls[call].time.start;
  const auto after = trace.FindCorrelation(correlation);
  return after == trace.calls_by_correlation.begin() ? kBeforeRecording - 1 : trace.calls[after[-1]].time.start;
}

}  // namespace

StepIndex::StepIndex(const Trace& trace, StepList list)
    : trace_(&trace), list_(std::move(list)), names_without_counters_(NamesWithoutCounters(trace, list_)) {
  rows_.reserve(list_.steps.size());
  for (const Step& step : list_.steps)
    rows_.push_back({CallsDuring(trace, step.owns), OpsLaunchedIn(trace, step.owns)});
  for (const OpId id : trace.ops.ids()) {
    const DeviceOp& op = trace.ops[id];
    IndexedOps& stream = streams_[{op.queue.device, op.queue.stream}];
    if (op.timed) stream.push_back({id});
  }
  for (auto& [key, ops] : streams_) FindExtremes(ops);
  IndexThreads();
  IndexEvents();
  has_host_collectives_ =
      std::ranges::any_of(trace.collectives, [](const Collective& each) { return !each.correlation; });
}

void StepIndex::FindExtremes(IndexedOps& ops) const {
  OpId last;
  for (IndexedOp& each : ops) {
    if (!last || TimeOf(each.op).end > TimeOf(last).end) last = each.op;
    each.last_to_end = last;
  }
  OpId first;
  for (IndexedOp& each : std::views::reverse(ops)) {
    if (!first || TimeOf(each.op).start < TimeOf(first).start) first = each.op;
    each.first_to_start = first;
  }
}

// Finds the threads that run steps. If steps are not marked by a range, a range with a conventional name such as "step"
// counts as a marker.
void StepIndex::IndexThreads() {
  const Trace& trace = *trace_;
  const auto marks_a_step = [this, &trace,
                             by_marker = schema::UsesRanges(list_.mode) && !list_.found_by_period()](const Span& span) {
    const std::string_view text = trace.names[span.name];
    return by_marker ? schema::RangeMatches(list_.marker, trace.names[span.domain], text)
                     : !span.library && schema::ConventionalName(text).has_value();
  };
  for (const ThreadId id : trace.threads.ids()) {
    const Thread& thread = trace.threads[id];
    threads_by_tid_.push_back(id);
    if (thread.end_span != 0) {
      ThreadGroup& group = thread_groups_[std::countl_zero(static_cast<uint64_t>(thread.spanned.length()))];
      group.longest = std::max(group.longest, thread.spanned.length());
      group.threads.push_back(id);
    }
    // Avoids scanning the thread's spans.
    const bool runs_the_only_step = list_.steps.size() == 1 && list_.steps.front().thread == id;
    marks_steps_.push_back(
        runs_the_only_step ||
        std::ranges::any_of(std::span(trace.spans).subspan(thread.first_span, thread.end_span - thread.first_span),
                            marks_a_step));
  }
  std::ranges::sort(threads_by_tid_, {}, [&trace](ThreadId id) { return trace.threads[id].tid; });
  for (auto& [size, group] : thread_groups_)
    std::ranges::sort(group.threads, {}, [&trace](ThreadId id) { return trace.threads[id].spanned.start; });

  using enum schema::OverheadType;
  absl::flat_hash_map<ThreadId, std::vector<Interval>> loading;
  for (const Overhead& record : trace.overheads) {
    if (record.type == kCompilation || record.type == kModuleLoading || record.type == kLazyFunctionLoading)
      loading[record.thread].push_back(record.time);
  }
  for (auto& [thread, times] : loading) loading_.emplace(thread, IntervalSet(std::move(times)));
}

std::vector<ThreadId> StepIndex::ThreadsIn(const Step& step) const {
  const Interval time = step.owns.Hull(step.host);
  const auto spanned = [this](ThreadId id) { return trace_->threads[id].spanned; };
  std::vector<ThreadId> found;
  for (const ThreadGroup& group : std::views::values(thread_groups_)) {
    const auto too_early = [&](ThreadId id) {
      return spanned(id).start < time.start && time.start - spanned(id).start > group.longest;
    };
    for (auto each = std::ranges::partition_point(group.threads, too_early);
         each != group.threads.end() && spanned(*each).start <= time.end; ++each) {
      if (spanned(*each).end >= time.start) found.push_back(*each);
    }
  }
  std::ranges::sort(found, {}, [this](ThreadId id) { return std::pair(trace_->threads[id].tid, id); });
  return found;
}

void StepIndex::IndexEvents() {
  for (const Sync& sync : trace_->syncs) syncs_[sync.correlation] = &sync;
  for (const EventRecord& record : trace_->event_records) {
    records_[record.correlation] = &record;
    records_of_event_[{record.event, record.event_sync}].push_back({TimeOfCall(*trace_, record.correlation), &record});
  }
  for (auto& [event, records] : records_of_event_) {
    if (records.size() > 1) std::ranges::stable_sort(records, {}, &TimedRecord::time);
    for (size_t i = 1; i < records.size(); ++i) {
      if (records[i].latest->correlation <= records[i - 1].latest->correlation)
        records[i].latest = records[i - 1].latest;
    }
  }
}

std::map<int64_t, std::vector<OpId>> StepIndex::WorkDuring(Interval time) const {
  std::map<int64_t, std::vector<OpId>> work;
  for (const auto& [key, ops] : streams_) {
    std::vector<OpId>& found = work[key.first];
    for (auto each = std::ranges::partition_point(
             ops, [&](const IndexedOp& op) { return TimeOf(op.last_to_end).end <= time.start; });
         each != ops.end() && TimeOf(each->first_to_start).start < time.end; ++each) {
      if (TimeOf(each->op).Overlap(time) > 0) found.push_back(each->op);
    }
  }
  return work;
}

std::map<StreamKey, Nanos> StepIndex::BacklogEnds(const Step& step) const {
  std::map<StreamKey, Nanos> ends;
  for (const auto& [key, ops] : streams_) {
    const auto own = std::ranges::lower_bound(ops, OpId(*RowsOf(step).ops.begin()), {}, &IndexedOp::op);
    if (own == ops.begin()) continue;
    if (const Nanos end = TimeOf(own[-1].last_to_end).end; end > step.host.start) ends.emplace(key, end);
  }
  return ends;
}

std::optional<Nanos> StepIndex::LastBacklogEnd(const Step& step, Nanos after, Nanos by) const {
  std::call_once(made_by_end_, [&] {
    for (const OpId id : trace_->ops.ids()) {
      if (trace_->ops[id].timed) by_end_.emplace_back(TimeOf(id).end, id);
    }
    SortNearlySorted(by_end_, std::less<>());
  });
  const Nanos earliest = std::max(after, step.host.start);
  for (auto later = std::ranges::upper_bound(by_end_, by, {}, &std::pair<Nanos, OpId>::first);
       later != by_end_.begin() && later[-1].first > earliest; --later) {
    if (later[-1].second.index() < *RowsOf(step).ops.begin()) return later[-1].first;
  }
  return std::nullopt;
}

std::optional<Nanos> StepIndex::BacklogEndAt(const Step& step, const EventRecord& event) const {
  const auto correlation_of = [this](const IndexedOp& each) { return trace_->ops[each.op].correlation; };
  std::call_once(made_by_correlation_, [&] {
    for (const auto& [key, ops] : streams_) std::ranges::copy(ops, std::back_inserter(by_correlation_[key.second]));
    for (auto& [stream, ops] : by_correlation_) {
      // Operations of one call are sorted in reverse, so that the backward search below finds the first that qualifies.
      std::ranges::sort(
          ops, {}, [&](const IndexedOp& each) { return std::pair(correlation_of(each), SIZE_MAX - each.op.index()); });
      FindExtremes(ops);
    }
  });
  const auto stream = by_correlation_.find(event.queue.stream);
  if (stream == by_correlation_.end()) return std::nullopt;
  const IndexedOps& ops = stream->second;
  for (auto later = std::ranges::upper_bound(ops, event.correlation, {}, correlation_of);
       later != ops.begin() && TimeOf(later[-1].last_to_end).end > step.host.start; --later) {
    const OpId op = later[-1].op;
    if (op.index() < *RowsOf(step).ops.begin() && TimeOf(op).end > step.host.start) return TimeOf(op).end;
  }
  return std::nullopt;
}

const SourceIndex& StepIndex::sources() const {
  std::call_once(made_sources_, [this] { sources_.emplace(*trace_); });
  return *sources_;  // NOLINT(bugprone-unchecked-optional-access)
}

const Sync* StepIndex::SyncOf(int64_t correlation) const {
  const auto found = syncs_.find(correlation);
  return found != syncs_.end() ? found->second : nullptr;
}

const EventRecord* StepIndex::EventRecordOf(int64_t correlation) const {
  const auto found = records_.find(correlation);
  return found != records_.end() ? found->second : nullptr;
}

const EventRecord* StepIndex::RecordBefore(const Step& step, EventKey event) const {
  const auto found = records_of_event_.find(event);
  if (found == records_of_event_.end()) return nullptr;
  const auto own = std::ranges::lower_bound(found->second, step.owns.start, {}, &TimedRecord::time);
  return own != found->second.begin() ? own[-1].latest : nullptr;
}

const IntervalSet& StepIndex::LoadingTime(ThreadId thread) const {
  static const auto* const kNever = new IntervalSet;
  const auto found = loading_.find(thread);
  return found != loading_.end() ? found->second : *kNever;
}

bool StepIndex::IsFirstLaunch(CallId call) const {
  std::call_once(made_first_launches_, [&] {
    Column<Name, bool> launched(trace_->names.size(), false);
    for (const DeviceOp& op : trace_->ops) {
      if (!op.name || launched[op.name]) continue;
      launched[op.name] = true;
      first_launches_.push_back(op.call);
    }
    std::ranges::sort(first_launches_);
  });
  return std::ranges::binary_search(first_launches_, call);
}

}  // namespace tracegraph
