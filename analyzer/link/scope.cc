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

const ReportedTotals& ReportedFor(const Trace& trace, const UpdateList& list, const Update& update) {
  static const auto* const kNone = new ReportedTotals;
  const bool everything = list.mode == schema::Mode::kWhole && update.owns.Encloses(trace.extent);
  return everything || trace.reported.beside || trace.digest ? trace.reported : *kNone;
}

}  // namespace

class ScopeBuilder {
 public:
  ScopeBuilder(Scope& scope, const UpdateList& list, Paths& paths)
      : scope_(scope), trace_(scope.trace()), list_(list), paths_(paths), names_(trace_, paths) {}

  void Build() {
    FindHelpers();
    for (const Update& update : scope_.updates()) {
      update_ = &update;
      names_.EnterUpdate(update.marker);
      // The update's thread first: the others are grafted onto it.
      if (update.thread) PlaceSpans(update.thread);
      for (const ThreadId thread : ThreadsByTid()) {
        if (thread != update.thread) PlaceSpans(thread);
      }
      PlaceLaunches();
    }
    for (const ToldPath& told : trace_.told_paths) {
      const PathId parent = told.parent ? scope_.told_paths_[told.parent] : Paths::kRoot;
      scope_.told_paths_.Add(paths_.Child(parent, paths_.Intern(trace_.names[told.name])));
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

  // A thread with update ranges of its own is no helper. Without a marker, conventional names stand in for one.
  void FindHelpers() {
    scope_.helpers_.assign(trace_.threads.size(), true);
    const bool by_marker = schema::UsesRanges(list_.mode);
    absl::flat_hash_set<ThreadId> update_threads;
    for (const Update& update : scope_.updates()) update_threads.insert(update.thread);
    for (const ThreadId thread : trace_.threads.ids()) {
      const Thread& rows = trace_.threads[thread];
      bool marks = update_threads.contains(thread);
      for (size_t row = rows.first_span; row < rows.end_span && !marks; ++row) {
        const Span& span = trace_.spans[SpanId(row)];
        const std::string_view text = trace_.names[span.name];
        marks = by_marker ? schema::RangeMatches(list_.marker, trace_.names[span.domain], text)
                          : !span.library && schema::ConventionalName(text).has_value();
      }
      scope_.helpers_[thread] = !marks;
    }
  }

  // Paths start inside the update, so they skip the spans around it.
  bool Surrounds(SpanId id) const {
    const Span& span = trace_.spans[id];
    if (list_.mode == schema::Mode::kWhole || id == update_->marker) return false;
    const bool before = span.time.start < update_->host.start;
    const bool after = span.time.end > update_->host.end;
    if (!update_->marker || span.thread != update_->thread) return before && span.time.end >= update_->host.end;
    return before || after || (id < update_->marker && span.time.Encloses(trace_.spans[update_->marker].time));
  }

  PathId TopLevel(std::string_view name) { return paths_.Child(Paths::kRoot, paths_.Intern(name)); }

  // Where something on `thread` belongs that is in no span of that thread.
  Place Outside(ThreadId thread, Nanos time) {
    if (thread == update_->thread) return {Paths::kRoot};
    if (scope_.helpers_[thread] && update_->thread) {
      const PathId host = scope_.PathAt(update_->thread, std::max(time, update_->host.start));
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
    const Nanos start = update_->owns.start;
    std::vector<SpanId> already_open;
    for (SpanId id = InnermostSpan(trace_, thread, {start - 1, start + 1}); id; id = trace_.spans[id].parent) {
      already_open.push_back(id);
    }
    for (const SpanId id : std::views::reverse(already_open)) {
      if (!scope_.span_places_[id].path) PlaceSpan(id);
    }
    const size_t end = FirstSpanFrom(trace_, thread, update_->owns.end);
    for (size_t row = FirstSpanFrom(trace_, thread, start); row < end; ++row) {
      if (PlaceSpan(SpanId(row))) scope_.spans_.emplace_back(row);
    }
  }

  void PlaceLaunches() {
    const auto start_of = [](const Call& call) { return call.time.start; };
    for (auto call = std::ranges::lower_bound(trace_.calls, update_->owns.start, {}, start_of);
         call != trace_.calls.end() && call->time.start < update_->owns.end; ++call) {
      const CallId id(static_cast<size_t>(call - trace_.calls.begin()));
      scope_.calls_.push_back(id);
      const Place place = Within(call->span, call->thread, call->time.start);
      scope_.call_places_[id] = place.path == Paths::kRoot ? Place{TopLevel(kNoSpanName)} : place;
    }
    for (const size_t row : OpsLaunchedIn(trace_, update_->owns)) {
      const OpId id(row);
      const CallId call = trace_.ops[id].call;
      scope_.ops_.push_back(id);
      scope_.op_places_[id] = call ? scope_.call_places_[call] : Place{TopLevel("[no launch record]")};
    }
  }

  Scope& scope_;
  const Trace& trace_;
  const UpdateList& list_;
  Paths& paths_;
  SpanNames names_;
  const Update* update_ = nullptr;
};

Scope::Scope(const Trace& trace, const UpdateList& list, std::span<const Update> updates, Paths& paths)
    : trace_(&trace),
      reported_(&ReportedFor(trace, list, updates.front())),
      updates_(updates),
      span_places_(trace.spans.size()),
      call_places_(trace.calls.size()),
      op_places_(trace.ops.size()) {
  std::vector<Interval> windows;
  for (const Update& update : updates) windows.push_back(update.window.value_or(update.host));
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
  if (origin.told) return told_paths_[origin.told];
  return origin.probed ? Paths::kRoot : PathAt(origin.thread, origin.time);
}

bool Scope::Owns(Nanos time) const {
  const auto after =
      std::ranges::upper_bound(updates_, time, {}, [](const Update& update) { return update.owns.start; });
  return after != updates_.begin() && std::prev(after)->owns.Contains(time);
}

}  // namespace tracegraph
