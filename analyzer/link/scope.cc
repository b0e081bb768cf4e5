#include "analyzer/link/scope.h"

#include <algorithm>
#include <ranges>
#include <string>

#include "analyzer/link/span_names.h"
#include "analyzer/link/span_tree.h"

namespace tracegraph {

namespace {

const NamedTotals& ReportedFor(const Trace& trace, const StepList& list, const Step& step) {
  static const auto* const kNone = new NamedTotals;
  const bool everything = list.mode == schema::Mode::kWhole && step.owns.Encloses(trace.extent);
  return everything || trace.reported_beside ? trace.reported : *kNone;
}

}  // namespace

class ScopeBuilder {
 public:
  ScopeBuilder(Scope& scope, Naming naming, Paths& paths)
      : scope_(scope),
        trace_(scope.trace()),
        list_(scope.list()),
        paths_(paths),
        names_(scope.index(), naming, paths) {}

  void Build() {
    MakeRoom();
    FindHelpers();
    for (const Step& step : scope_.steps()) {
      step_ = &step;
      names_.EnterStep(step.marker);
      // Place the step's thread first, since the spans of helper threads go under its spans.
      if (step.thread) PlaceSpans(step.thread);
      for (const ThreadId thread : scope_.index().ThreadsIn(step)) {
        if (thread != step.thread) PlaceSpans(thread);
      }
      PlaceLaunches();
    }
    for (const ProbePath& probe_path : trace_.probe_paths) {
      const PathId parent = probe_path.parent ? scope_.probe_paths_[probe_path.parent] : Paths::kRoot;
      scope_.probe_paths_.Add(paths_.Child(parent, paths_.Intern(trace_.names[probe_path.name])));
    }
    if (trace_.reported_beside) return;
    for (const auto& [name, range] : scope_.reported().ranges)
      scope_.reported_spans_.emplace_back(TopLevel(name), range.time);
  }

 private:
  void MakeRoom() {
    Interval owned = scope_.steps().front().owns;
    for (const Step& step : scope_.steps()) owned = owned.Hull(step.owns);
    for (const ThreadId thread : trace_.threads.ids())
      scope_.span_places_.emplace_back(FirstSpanFrom(trace_, thread, owned.start),
                                       FirstSpanFrom(trace_, thread, owned.end));
    for (const auto& [table, places] :
         {std::pair(&StepRows::calls, &scope_.call_places_), {&StepRows::ops, &scope_.op_places_}}) {
      size_t first = SIZE_MAX;
      size_t end = 0;
      for (const Step& step : scope_.steps()) {
        const RowRange& rows = scope_.index().RowsOf(step).*table;
        first = std::min(first, *rows.begin());
        end = std::max(end, *rows.end());
      }
      *places = {first, end};
    }
  }

  // A helper is any thread that does not run steps of its own, such as the autograd thread.
  void FindHelpers() {
    const ThreadId main = scope_.steps().front().thread;
    for (const ThreadId thread : trace_.threads.ids()) {
      const bool same_process = !main || trace_.threads[thread].process == trace_.threads[main].process;
      scope_.helpers_.push_back(same_process && !scope_.index().MarksSteps(thread));
    }
    for (const Step& step : scope_.steps()) {
      if (step.thread) scope_.helpers_[step.thread] = false;
    }
  }

  // Whether the span is around the step rather than in it. Paths start inside the step, so they skip such spans.
  bool Surrounds(SpanId id) const {
    const Span& span = trace_.spans[id];
    if (list_.mode == schema::Mode::kWhole || id == step_->marker) return false;
    const bool before = span.time.start < step_->host.start;
    const bool after = span.time.end > step_->host.end;
    if (!step_->marker || span.thread != step_->thread) return before && span.time.end >= step_->host.end;
    return before || after || (id < step_->marker && span.time.Encloses(trace_.spans[step_->marker].time));
  }

  PathId TopLevel(std::string_view name) { return paths_.Child(Paths::kRoot, paths_.Intern(name)); }

  // The place of an event that is outside all spans of its own thread.
  Place Outside(ThreadId thread, Nanos time) {
    if (thread == step_->thread) return {Paths::kRoot};
    if (scope_.helpers_[thread] && step_->thread) {
      const PathId host = scope_.PathAt(step_->thread, std::max(time, step_->host.start));
      if (host != Paths::kRoot) return {host, /*inferred=*/true};
    }
    const std::string_view name = trace_.names[trace_.threads[thread].name];
    return {TopLevel("[" + std::string(name.empty() ? "thread" : name) + "]")};
  }

  Place Within(SpanId span, ThreadId thread, Nanos time) {
    const Place place = span ? scope_.PlaceOf(span) : Place{};
    return place.path && !Surrounds(span) ? place : Outside(thread, time);
  }

  bool PlaceSpan(SpanId id) {
    if (Surrounds(id)) return false;
    const Span& span = trace_.spans[id];
    const Place outer = Within(span.parent, span.thread, span.time.start);
    const Place place{paths_.Child(outer.path, names_.Of(span)), outer.inferred};
    if (Scope::RowPlaces& places = scope_.span_places_[span.thread]; places.Has(id.index())) {
      places.Set(id.index(), place);
    } else {
      scope_.earlier_span_places_[id] = place;
    }
    return true;
  }

  void PlaceSpans(ThreadId thread) {
    const Nanos start = step_->owns.start;
    std::vector<SpanId> already_open;
    for (SpanId id = InnermostSpan(trace_, thread, {start - 1, start + 1}); id; id = trace_.spans[id].parent) {
      already_open.push_back(id);
    }
    for (const SpanId id : std::views::reverse(already_open)) {
      if (!scope_.PlaceOf(id).path) PlaceSpan(id);
    }
    const size_t end = FirstSpanFrom(trace_, thread, step_->owns.end);
    for (size_t row = FirstSpanFrom(trace_, thread, start); row < end; ++row) {
      if (PlaceSpan(SpanId(row))) scope_.spans_.emplace_back(row);
    }
  }

  // A replayed kernel goes below its graph's launch, in the spans and modules that were open when it was captured.
  PathId BelowCaptured(PathId launch, CapturedId innermost) {
    const auto [known, added] = captured_paths_.try_emplace({launch, innermost}, launch);
    if (!added) return known->second;
    std::vector<const Span*> spans;
    for (CapturedId id = innermost; id; id = trace_.captured_spans[id].parent) {
      const CapturedSpan& each = trace_.captured_spans[id];
      if (!each.is_frame || trace_.names[each.span.name].starts_with(kModuleFrame)) spans.push_back(&each.span);
    }
    PathId path = !spans.empty() && paths_.Name(launch) == kNoSpanName ? Paths::kRoot : launch;
    for (const Span* span : std::views::reverse(spans)) path = paths_.Child(path, names_.Of(*span));
    return known->second = path;
  }

  void PlaceLaunches() {
    const StepRows& rows = scope_.index().RowsOf(*step_);
    for (const size_t row : rows.calls) {
      const Call& call = trace_.calls[scope_.calls_.emplace_back(row)];
      const Place place = Within(call.span, call.thread, call.time.start);
      scope_.call_places_.Set(row, place.path == Paths::kRoot ? Place{TopLevel(kNoSpanName)} : place);
    }
    for (const size_t row : rows.ops) {
      const DeviceOp& op = trace_.ops[scope_.ops_.emplace_back(row)];
      Place place = op.call ? scope_.PlaceOf(op.call) : Place{TopLevel(kNoLaunchName)};
      if (op.captured_in) place.path = BelowCaptured(place.path, op.captured_in);
      scope_.op_places_.Set(row, place);
    }
  }

  Scope& scope_;
  const Trace& trace_;
  const StepList& list_;
  Paths& paths_;
  SpanNames names_;
  const Step* step_ = nullptr;
  absl::flat_hash_map<std::pair<PathId, CapturedId>, PathId> captured_paths_;
};

Scope::Scope(std::shared_ptr<const StepIndex> index, std::span<const Step> steps, Naming naming, Paths& paths)
    : index_(std::move(index)),
      trace_(&index_->trace()),
      reported_(&ReportedFor(*trace_, list(), steps.front())),
      steps_(steps) {
  std::vector<Interval> windows;
  for (const Step& step : steps) windows.push_back(step.window.value_or(step.host));
  windows_ = IntervalSet(std::move(windows));
  ScopeBuilder(*this, naming, paths).Build();
}

Place Scope::PlaceOfEarlier(SpanId span) const {
  const auto found = earlier_span_places_.find(span);
  return found != earlier_span_places_.end() ? found->second : Place{};
}

Place Scope::PlaceOf(const MemoryEvent& event) const {
  if (event.call) return PlaceOf(event.call);
  return event.existing ? Place{} : Place{PathOf(event.origin)};
}

PathId Scope::PathAt(ThreadId thread, Nanos time) const {
  return PathIn(InnermostSpan(*trace_, thread, {time, time + 1}));
}

PathId Scope::PathOf(const Origin& origin) const {
  if (origin.declared_span) {
    const SpanId id = trace_->DeclaredSpan(*origin.declared_span);
    if (id && PlaceOf(id).path) return PlaceOf(id).path;
    if (origin.time == 0) return {};
  }
  const bool in_probed = origin.probed && (!trace_->probed || origin.time <= trace_->probed->time.end);
  if (origin.probed ? !in_probed : !Owns(origin.time)) return {};
  if (origin.probe_path) return probe_paths_[origin.probe_path];
  return origin.probed ? Paths::kRoot : PathAt(origin.thread, origin.time);
}

int64_t Scope::StepAt(Nanos time) const {
  const auto later =
      std::ranges::upper_bound(steps_.subspan(1), time, {}, [](const Step& step) { return step.owns.start; });
  return std::prev(later)->number;
}

bool Scope::Owns(Nanos time) const {
  const auto after = std::ranges::upper_bound(steps_, time, {}, [](const Step& step) { return step.owns.start; });
  return after != steps_.begin() && std::prev(after)->owns.Contains(time);
}

}  // namespace tracegraph
