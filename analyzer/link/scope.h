// What the chosen steps of one trace own, and the path of each such thing.
#pragma once

#include <span>
#include <vector>

#include "analyzer/link/paths.h"
#include "analyzer/link/steps.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// Where something happened in the span tree.
struct Place {
  PathId path;            // None if it is outside the chosen steps.
  bool inferred = false;  // It is on a helper thread, grafted under the span then open on the step's thread.
};

class Scope {
 public:
  Scope(const Trace& trace, const StepList& list, std::span<const Step> steps, Paths& paths);

  const Trace& trace() const { return *trace_; }
  std::span<const Step> steps() const { return steps_; }
  const IntervalSet& windows() const { return windows_; }

  // What the steps own, in the trace's order within each step.
  const std::vector<SpanId>& spans() const { return spans_; }
  const std::vector<CallId>& calls() const { return calls_; }
  const std::vector<OpId>& ops() const { return ops_; }

  // A span that began before its step also has a place, though the step does not own it.
  Place PlaceOf(SpanId span) const { return span_places_[span]; }
  Place PlaceOf(CallId call) const { return call_places_[call]; }
  Place PlaceOf(OpId op) const { return op_places_[op]; }
  Place PlaceOf(const MemoryEvent& event) const;

  // Of an instant on a thread, leaving aside the grafting of a helper that is in no span then.
  PathId PathAt(ThreadId thread, Nanos time) const;
  PathId PathIn(SpanId span) const { return span && span_places_[span].path ? span_places_[span].path : Paths::kRoot; }

  // None if it is neither in the chosen steps nor in the probed one.
  PathId PathOf(const Origin& origin) const;

  // Totals without events, where they stand for these steps: in a whole recording, or beside a trace. Else empty.
  const ReportedTotals& reported() const { return *reported_; }

  // Their ranges, where the trace has no spans of its own.
  const std::vector<std::pair<PathId, Stats>>& reported_spans() const { return reported_spans_; }

  bool Owns(Nanos time) const;
  bool IsHelper(ThreadId thread) const { return helpers_[thread]; }

 private:
  friend class ScopeBuilder;

  const Trace* trace_;
  const ReportedTotals* reported_;
  std::vector<std::pair<PathId, Stats>> reported_spans_;
  std::span<const Step> steps_;
  IntervalSet windows_;
  std::vector<SpanId> spans_;
  std::vector<CallId> calls_;
  std::vector<OpId> ops_;
  Column<Span, Place> span_places_;
  Column<Call, Place> call_places_;
  Column<DeviceOp, Place> op_places_;
  Column<Thread, bool> helpers_;
  Column<ProbePath, PathId> probe_paths_;
};

}  // namespace tracegraph
