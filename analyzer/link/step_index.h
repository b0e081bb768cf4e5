// An index of a trace's steps, so that one step can be analysed without visiting the events of the others. It is built
// once for a trace, whichever steps are then chosen.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <mutex>
#include <optional>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/link/source_index.h"
#include "analyzer/link/steps.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

using RowRange = std::ranges::iota_view<size_t, size_t>;
using StreamKey = std::pair<int64_t, int64_t>;  // Device and stream.
using EventKey = std::pair<int64_t, int64_t>;   // A CUDA event, and the id that tells its successive records apart.

// A step's calls and GPU operations. Both tables are sorted so that a step's rows are adjacent.
struct StepRows {
  RowRange calls;
  RowRange ops;
};

// Each query takes logarithmic time plus the size of its result, once for each stream if it visits every stream.
class StepIndex {
 public:
  // `trace` must be linked, and outlive the index.
  StepIndex(const Trace& trace, StepList list);

  const Trace& trace() const { return *trace_; }
  const StepList& list() const { return list_; }
  const absl::flat_hash_map<NameId, std::string>& names_without_counters() const { return names_without_counters_; }

  // In every method, `step` must be a reference into `list().steps`.
  const StepRows& RowsOf(const Step& step) const { return rows_[static_cast<size_t>(&step - list_.steps.data())]; }

  const std::vector<ThreadId>& threads_by_tid() const { return threads_by_tid_; }

  // The threads that may have a span in the step, by tid. A server can start a thread for each request.
  std::vector<ThreadId> ThreadsIn(const Step& step) const;

  // Whether the thread has ranges like those that mark a step, and so runs steps of its own.
  bool MarksSteps(ThreadId thread) const { return marks_steps_[thread]; }

  // The timed GPU work that overlaps `time`, whichever step launched it, by device. Every device with work in the trace
  // has an entry. Visits every stream.
  std::map<int64_t, std::vector<OpId>> WorkDuring(Interval time) const;

  // A step's backlog is the GPU work that was launched before the step and ends after the step begins. Returns when the
  // backlog ends on each stream that has one. Visits every stream.
  std::map<StreamKey, Nanos> BacklogEnds(const Step& step) const;

  // The last time in (`after`, `by`] at which work of the backlog ends.
  std::optional<Nanos> LastBacklogEnd(const Step& step, Nanos after, Nanos by) const;

  // When the last backlog work that was queued on the event's stream before the event was recorded ends.
  std::optional<Nanos> BacklogEndAt(const Step& step, const EventRecord& event) const;

  // These look up a record by its call's correlation id, and return null if there is none.
  const Sync* SyncOf(int64_t correlation) const;
  const EventRecord* EventRecordOf(int64_t correlation) const;

  // The last record of the event before the step, or null.
  const EventRecord* RecordBefore(const Step& step, EventKey event) const;

  // When CUDA was loading or compiling kernels on the thread, according to CUPTI's overhead records.
  const IntervalSet& LoadingTime(ThreadId thread) const;

  // Whether the call launches a kernel that no earlier call of the trace does.
  bool IsFirstLaunch(CallId call) const;

  // Whether any collective has only a CPU-side record, with no link to a kernel.
  bool has_host_collectives() const { return has_host_collectives_; }

  const SourceIndex& sources() const;

 private:
  // An entry in a sorted list of timed GPU work, with running extremes that let a search stop early.
  struct IndexedOp {
    OpId op;
    OpId last_to_end;     // Among this entry and those before it.
    OpId first_to_start;  // Among this entry and those after it.
  };
  using IndexedOps = std::vector<IndexedOp>;

  struct TimedRecord {
    Nanos time = 0;
    const EventRecord* latest = nullptr;  // The record with the highest correlation id up to `time`.
  };

  // Threads whose spans cover about the same length of time, in the order of their first span.
  struct ThreadGroup {
    Nanos longest = 0;
    std::vector<ThreadId> threads;
  };

  void FindExtremes(IndexedOps& ops) const;
  void IndexThreads();
  void IndexEvents();
  Interval TimeOf(OpId op) const { return trace_->ops[op].time; }

  const Trace* trace_;
  StepList list_;
  absl::flat_hash_map<NameId, std::string> names_without_counters_;
  std::vector<StepRows> rows_;
  std::vector<ThreadId> threads_by_tid_;
  std::map<int, ThreadGroup> thread_groups_;  // By the logarithm of that length.
  Column<Thread, bool> marks_steps_;
  std::map<StreamKey, IndexedOps> streams_;  // In the order of launch.
  absl::flat_hash_map<int64_t, const Sync*> syncs_;
  absl::flat_hash_map<int64_t, const EventRecord*> records_;
  absl::flat_hash_map<EventKey, std::vector<TimedRecord>> records_of_event_;
  absl::flat_hash_map<ThreadId, IntervalSet> loading_;
  bool has_host_collectives_ = false;

  // Few traces need these, so they are built on first use, by whichever thread comes first.
  mutable std::once_flag made_first_launches_;
  mutable std::once_flag made_by_end_;
  mutable std::once_flag made_by_correlation_;
  mutable std::once_flag made_sources_;
  mutable std::optional<SourceIndex> sources_;
  mutable std::vector<CallId> first_launches_;
  mutable std::vector<std::pair<Nanos, OpId>> by_end_;
  mutable std::map<int64_t, IndexedOps> by_correlation_;  // For each stream id, whatever the device.
};

}  // namespace tracegraph
