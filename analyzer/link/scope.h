// The spans, calls and GPU operations that belong to the chosen steps of one trace, and the span path of each.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <span>
#include <vector>

#include "analyzer/link/paths.h"
#include "analyzer/link/span_names.h"
#include "analyzer/link/step_index.h"
#include "analyzer/link/steps.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// Where something happened in the span tree.
struct Place {
  PathId path;  // None if it is outside the chosen steps.
  // The event is on a helper thread, such as the autograd thread, and is placed under the span then open on the step's
  // thread.
  bool inferred = false;
};

class Scope {
 public:
  // `steps` must point into the index's step list. Time and memory depend only on the events of those steps.
  Scope(std::shared_ptr<const StepIndex> index, std::span<const Step> steps, Naming naming, Paths& paths);

  const Trace& trace() const { return *trace_; }
  const StepIndex& index() const { return *index_; }
  const std::shared_ptr<const StepIndex>& shared_index() const { return index_; }
  const StepList& list() const { return index_->list(); }
  std::span<const Step> steps() const { return steps_; }
  const IntervalSet& windows() const { return windows_; }

  // The events that the steps own, in the trace's order within each step.
  const std::vector<SpanId>& spans() const { return spans_; }
  const std::vector<CallId>& calls() const { return calls_; }
  const std::vector<OpId>& ops() const { return ops_; }

  // A span that began before its step also has a place, though the step does not own it.
  Place PlaceOf(SpanId span) const {
    const RowPlaces& places = span_places_[trace_->spans[span].thread];
    return places.Has(span.index()) ? places[span.index()] : PlaceOfEarlier(span);
  }
  Place PlaceOf(CallId call) const { return call_places_[call.index()]; }
  Place PlaceOf(OpId op) const { return op_places_[op.index()]; }
  Place PlaceOf(const MemoryEvent& event) const;

  // The path of the innermost span on `thread` at `time`. A helper thread that is in no span gives the root, not the
  // path on the step's thread.
  PathId PathAt(ThreadId thread, Nanos time) const;
  PathId PathIn(SpanId span) const {
    const PathId path = span ? PlaceOf(span).path : PathId();
    return path ? path : Paths::kRoot;
  }

  // None if `origin` is in neither the chosen steps nor the probed step.
  PathId PathOf(const Origin& origin) const;

  // Another tool's totals, if they apply to these steps: when the step is the whole recording, or when the totals were
  // attached to the trace. Otherwise empty.
  const NamedTotals& reported() const { return *reported_; }

  // The range totals of `reported()`, where the trace has no spans of its own.
  const std::vector<std::pair<PathId, Stats>>& reported_spans() const { return reported_spans_; }

  bool Owns(Nanos time) const;
  // The number of the chosen step that owns `time`, or else of the nearest one before it.
  int64_t StepAt(Nanos time) const;
  bool IsHelper(ThreadId thread) const { return helpers_[thread]; }

 private:
  friend class ScopeBuilder;

  // The places of some adjacent rows of a table. Other rows have none.
  class RowPlaces {
   public:
    RowPlaces() = default;
    RowPlaces(size_t first, size_t end) : first_(first), places_(std::max(first, end) - first) {}

    bool Has(size_t row) const { return row - first_ < places_.size(); }
    Place operator[](size_t row) const { return Has(row) ? places_[row - first_] : Place{}; }
    void Set(size_t row, Place place) { places_[row - first_] = place; }

   private:
    size_t first_ = 0;
    std::vector<Place, TableAllocator<Place>> places_;
  };

  Place PlaceOfEarlier(SpanId span) const;

  std::shared_ptr<const StepIndex> index_;
  const Trace* trace_;
  const NamedTotals* reported_;
  std::vector<std::pair<PathId, Stats>> reported_spans_;
  std::span<const Step> steps_;
  IntervalSet windows_;
  std::vector<SpanId> spans_;
  std::vector<CallId> calls_;
  std::vector<OpId> ops_;
  Column<Thread, RowPlaces> span_places_;
  // For spans that are already open when the first step begins.
  absl::flat_hash_map<SpanId, Place> earlier_span_places_;
  RowPlaces call_places_;
  RowPlaces op_places_;
  Column<Thread, bool> helpers_;
  Column<ProbePath, PathId> probe_paths_;
};

}  // namespace tracegraph
