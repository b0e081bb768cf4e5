#include "analyzer/link/scope.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <ranges>
#include <string>

#include "analyzer/link/span_names.h"
#include "analyzer/link/span_tree.h"
#include "schema/range_names.h"

namespace tracegraph {

namespace {

const ReportedTotals& ReportedFor(const Trace& trace, const StepList& list, const Step& step) {
  static const auto* const kNone = new ReportedTotals;
  const bool everything = list.mode == schema::Mode::kWhole && step.owns.Encloses(trace.extent);
  return everything || trace.reported.beside || trace.digest ? trace.reported : *kNone;
}

}  // namespace

class ScopeBuilder {
 public:
  ScopeBuilder(Scope& scope, const StepList& list, Paths& paths)
      : scope_(scope), trace_(scope.trace()), list_(list), paths_(paths), names_(trace_, paths) {}

  void Build() {
    FindHelpers();
    for (const Step& step : scope_.steps()) {
      step_ = &step;
      names_.EnterStep(step.marker);
      // The step's thread first: the others are grafted onto it.
      if (step.thread) PlaceSpans(step.thread);
      for (const ThreadId thread : ThreadsByTid()) {
        if (thread != step.thread) PlaceSpans(thread);
      }
      PlaceLaunches();
    }
    for (const ProbePath& probe_path : trace_.probe_paths) {
      const PathId parent = probe_path.parent ? scope_.probe_paths_[probe_path.parent] : Paths::kRoot;
      scope_.probe_paths_.Add(paths_.Child(parent, paths_.Intern(trace_.names[probe_path.name])));
    }
    if (scope_.reported().beside) return;
    for (const auto& [name, range] : scope_.reported().ranges)
      scope_.reported_spans_.emplace_back(TopLevel(name), range.time);
  }

 private:
  std::vector<ThreadId> ThreadsByTid() const {
    std::vector<ThreadId> threads;
    for (const ThreadId id : trace_.threads.ids()) threads.push_back(id);
    std::ranges::sort(threads, {}, [this](ThreadId id) { return trace_.threads[id].tid; });
    return threads;
  }

  // A thread with step ranges of its own is no helper. Without a marker, conventional names stand in for one.
  void FindHelpers() {
    scope_.helpers_.assign(trace_.threads.size(), true);
    const bool by_marker = schema::UsesRanges(list_.mode);
    absl::flat_hash_set<ThreadId> step_threads;
    for (const Step& step : scope_.steps()) step_threads.insert(step.thread);
    for (const ThreadId thread : trace_.threads.ids()) {
      const Thread& rows = trace_.threads[thread];
      bool marks = step_threads.contains(thread);
      for (size_t row = rows.first_span; row < rows.end_span && !marks; ++row) {
        const Span& span = trace_.spans[SpanId(row)];
        const std::string_view text = trace_.names[span.name];
        marks = by_marker ? schema::RangeMatches(list_.marker, trace_.names[span.domain], text)
                          : !span.library && schema::ConventionalName(text).has_value();
      }
      scope_.helpers_[thread] = !marks;
    }
  }

  // Paths start inside the step, so they skip the spans around it.
  bool Surrounds(SpanId id) const {
    const Span& span = trace_.spans[id];
    if (list_.mode == schema::Mode::kWhole || id == step_->marker) return false;
    const bool before = span.time.start < step_->host.start;
    const bool after = span.time.end > step_->host.end;
    if (!step_->marker || span.thread != step_->thread) return before && span.time.end >= step_->host.end;
    return before || after || (id < step_->marker && span.time.Encloses(trace_.spans[step_->marker].time));
  }

  PathId TopLevel(std::string_view name) { return paths_.Child(Paths::kRoot, paths_.Intern(name)); }

  // Where something on `thread` belongs that is in no span of that thread.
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
    return span && scope_.span_places_[span].path && !Surrounds(span) ? scope_.span_places_[span]
                                                                      : Outside(thread, time);
  }

  bool PlaceSpan(SpanId id) {
    if (Surrounds(id)) return false;
    const Span& span = trace_.spans[id];
    const Place outer = Within(span.parent, span.thread, span.time.start);
    scope_.span_places_[id] = {paths_.Child(outer.path, names_.Of(span)), outer.inferred};
    return true;
  }

  void PlaceSpans(ThreadId thread) {
    const Nanos start = step_->owns.start;
    std::vector<SpanId> already_open;
    for (SpanId id = InnermostSpan(trace_, thread, {start - 1, start + 1}); id; id = trace_.spans[id].parent) {
      already_open.push_back(id);
    }
    for (const SpanId id : std::views::reverse(already_open)) {
      if (!scope_.span_places_[id].path) PlaceSpan(id);
    }
    const size_t end = FirstSpanFrom(trace_, thread, step_->owns.end);
    for (size_t row = FirstSpanFrom(trace_, thread, start); row < end; ++row) {
      if (PlaceSpan(SpanId(row))) scope_.spans_.emplace_back(row);
    }
  }

  void PlaceLaunches() {
    const auto start_of = [](const Call& call) { return call.time.start; };
    for (auto call = std::ranges::lower_bound(trace_.calls, step_->owns.start, {}, start_of);
         call != trace_.calls.end() && call->time.start < step_->owns.end; ++call) {
      const CallId id(static_cast<size_t>(call - trace_.calls.begin()));
      scope_.calls_.push_back(id);
      const Place place = Within(call->span, call->thread, call->time.start);
      scope_.call_places_[id] = place.path == Paths::kRoot ? Place{TopLevel(kNoSpanName)} : place;
    }
    for (const size_t row : OpsLaunchedIn(trace_, step_->owns)) {
      const OpId id(row);
      const CallId call = trace_.ops[id].call;
      scope_.ops_.push_back(id);
      scope_.op_places_[id] = call ? scope_.call_places_[call] : Place{TopLevel("[no launch record]")};
    }
  }

  Scope& scope_;
  const Trace& trace_;
  const StepList& list_;
  Paths& paths_;
  SpanNames names_;
  const Step* step_ = nullptr;
};

Scope::Scope(const Trace& trace, const StepList& list, std::span<const Step> steps, Paths& paths)
    : trace_(&trace),
      reported_(&ReportedFor(trace, list, steps.front())),
      steps_(steps),
      span_places_(trace.spans.size()),
      call_places_(trace.calls.size()),
      op_places_(trace.ops.size()) {
  std::vector<Interval> windows;
  for (const Step& step : steps) windows.push_back(step.window.value_or(step.host));
  windows_ = IntervalSet(std::move(windows));
  ScopeBuilder(*this, list, paths).Build();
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
    if (id && span_places_[id].path) return span_places_[id].path;
    if (origin.time == 0) return {};
  }
  const bool in_probed = origin.probed && (!trace_->probed || origin.time <= trace_->probed->time.end);
  if (origin.probed ? !in_probed : !Owns(origin.time)) return {};
  if (origin.probe_path) return probe_paths_[origin.probe_path];
  return origin.probed ? Paths::kRoot : PathAt(origin.thread, origin.time);
}

bool Scope::Owns(Nanos time) const {
  const auto after = std::ranges::upper_bound(steps_, time, {}, [](const Step& step) { return step.owns.start; });
  return after != steps_.begin() && std::prev(after)->owns.Contains(time);
}

}  // namespace tracegraph
