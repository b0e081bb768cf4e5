// A trace's steps, with all that it takes to work on one of them without visiting the events of the others. It is built
// once for a trace, whichever steps are then chosen.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "analyzer/link/steps.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

using RowRange = std::ranges::iota_view<size_t, size_t>;
using StreamKey = std::pair<int64_t, int64_t>;  // Device and stream.
using EventKey = std::pair<int64_t, int64_t>;   // An event, and which of its records.

// What a step launched and called. Both tables are sorted so that these are adjacent rows.
struct StepRows {
  RowRange calls;
  RowRange ops;
};

// Each question takes logarithmic time, for each stream where it says so, besides the size of its answer.
class StepIndex {
 public:
  // `trace` must be linked, and outlive the index.
  StepIndex(const Trace& trace, StepList list);

  const Trace& trace() const { return *trace_; }
  const StepList& list() const { return list_; }

  // Here and below, `step` is one of the list's own.
  const StepRows& RowsOf(const Step& step) const { return rows_[static_cast<size_t>(&step - list_.steps.data())]; }

  const std::vector<ThreadId>& threads_by_tid() const { return threads_by_tid_; }

  // Whether the thread has ranges like those that mark a step, and so runs steps of its own.
  bool MarksSteps(ThreadId thread) const { return marks_steps_[thread]; }

  // The timed work that overlaps `time`, whichever step launched it, by device. Every device that the trace has work
  // for is there. It visits each stream.
  std::map<int64_t, std::vector<OpId>> WorkDuring(Interval time) const;

  // A step's backlog is the work that was launched before it, and ends after it has begun.
  // When the backlog ends on each stream that has one. It visits each stream.
  std::map<StreamKey, Nanos> BacklogEnds(const Step& step) const;

  // The last time in (`after`, `by`] at which work of the backlog ends.
  std::optional<Nanos> LastBacklogEnd(const Step& step, Nanos after, Nanos by) const;

  // The end of the last work of the backlog that the event's stream had been given when the event was recorded.
  std::optional<Nanos> BacklogEndAt(const Step& step, const EventRecord& event) const;

  // By the correlation id of their call. Null if there is none.
  const Sync* SyncOf(int64_t correlation) const;
  const EventRecord* EventRecordOf(int64_t correlation) const;

  // The last record of the event before the step, or null.
  const EventRecord* RecordBefore(const Step& step, EventKey event) const;

  // When CUDA was loading or compiling kernels on the thread, by CUPTI's overhead records.
  const IntervalSet& LoadingTime(ThreadId thread) const;

  // Whether any collective is known only from the host's side.
  bool has_host_collectives() const { return has_host_collectives_; }

 private:
  // Timed work in some order, with what lets a search in it stop early.
  struct IndexedOp {
    OpId op;
    OpId last_to_end;     // Of it and those before it.
    OpId first_to_start;  // Of it and those after it.
  };
  using IndexedOps = std::vector<IndexedOp>;

  struct TimedRecord {
    Nanos time = 0;
    const EventRecord* latest = nullptr;  // Of those up to that time.
  };

  void FindExtremes(IndexedOps& ops) const;
  void IndexThreads();
  void IndexEvents();
  Interval TimeOf(OpId op) const { return trace_->ops[op].time; }

  const Trace* trace_;
  StepList list_;
  std::vector<StepRows> rows_;
  std::vector<ThreadId> threads_by_tid_;
  Column<Thread, bool> marks_steps_;
  std::map<StreamKey, IndexedOps> streams_;  // In the order of launch.
  absl::flat_hash_map<int64_t, const Sync*> syncs_;
  absl::flat_hash_map<int64_t, const EventRecord*> records_;
  absl::flat_hash_map<EventKey, std::vector<TimedRecord>> records_of_event_;
  absl::flat_hash_map<ThreadId, IntervalSet> loading_;
  bool has_host_collectives_ = false;

  // Few traces need these two, so they are built on first use.
  mutable std::vector<std::pair<Nanos, OpId>> by_end_;
  mutable std::map<int64_t, IndexedOps> by_correlation_;  // For each stream id, whatever the device.
};

}  // namespace tracegraph
