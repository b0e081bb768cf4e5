#include "analyzer/link/span_tree.h"

#include <algorithm>
#include <tuple>

#include "analyzer/base/format.h"
#include "analyzer/base/sorting.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

// Two kinds of span have a shortcut. A detached one has the last span before it that is not detached. One at a depth
// that is a multiple of kShortcutEvery has the ancestor whose depth lacks the lowest bit, as in a Fenwick tree.
constexpr uint32_t kShortcutEvery = 16;

bool HasShortcutUp(const Trace& trace, const Span& span) {
  return span.depth != 0 && span.depth % kShortcutEvery == 0 && !span.detached && !trace.nesting_is_declared;
}

void AddShortcutUp(Trace& trace, SpanId id) {
  const uint32_t depth = trace.spans[id].depth & (trace.spans[id].depth - 1);
  SpanId above = trace.spans[id].parent;
  while (trace.spans[above].depth > depth)
    above = HasShortcutUp(trace, trace.spans[above]) ? trace.span_shortcuts.at(above) : trace.spans[above].parent;
  trace.span_shortcuts[id] = above;
}

// Walks up from `from` to the first span that encloses `time`. An enclosing span that starts no later than `from` is
// always `from` or one of its ancestors.
SpanId Enclosing(const Trace& trace, SpanId from, Interval time) {
  while (from && (trace.spans[from].detached || !trace.spans[from].time.Encloses(time))) {
    const SpanId far = HasShortcutUp(trace, trace.spans[from]) ? trace.span_shortcuts.at(from) : SpanId();
    from = far && !trace.spans[far].time.Encloses(time) ? far : trace.spans[from].parent;
  }
  return from;
}

// `after` is the first of the thread's rows that starts later than `time`.
SpanId InnermostBefore(const Trace& trace, ThreadId thread, size_t after, Interval time) {
  if (after == trace.threads[thread].first_span) return {};
  const SpanId last(after - 1);
  return Enclosing(trace, trace.spans[last].detached ? trace.span_shortcuts.at(last) : last, time);
}

// None if the parent was invalid and has been removed.
SpanId DeclaredParent(Trace& trace, SpanId id) {
  const auto parent = trace.declared_parents.find(trace.spans[id].order);
  const SpanId found = parent != trace.declared_parents.end() ? trace.DeclaredSpan(parent->second) : SpanId();
  trace.span_by_declared_id[trace.spans[id].order] = id;
  return found;
}

void SortSpans(Trace& trace) {
  // Every sort key comes from the span's content, so the order of records in the input does not matter.
  SortNearlySorted(trace.spans, [&trace](const Span& a, const Span& b) {
    if (a.thread != b.thread) return trace.threads[a.thread].tid < trace.threads[b.thread].tid;
    if (a.time.start != b.time.start) return a.time.start < b.time.start;
    if (a.time.end != b.time.end) return a.time.end > b.time.end;
    return std::tuple(a.order, a.library, trace.names[a.name]) < std::tuple(b.order, b.library, trace.names[b.name]);
  });
}

}  // namespace

absl::Status NestSpans(Trace& trace, int64_t deepest) {
  SortSpans(trace);
  Column<Span, Nanos> covered_until(trace.spans.size());
  SpanId previous;  // The last span on this thread that can be a parent.
  for (const SpanId id : trace.spans.ids()) {
    Span& span = trace.spans[id];
    Thread& thread = trace.threads[span.thread];
    if (thread.end_span == 0) {
      thread.first_span = id.index();
      thread.spanned = span.time;
      previous = {};
    }
    thread.spanned.end = std::max(thread.spanned.end, span.time.end);
    thread.end_span = id.index() + 1;
    span.self_ns = span.time.length();
    covered_until[id] = span.time.start;
    span.parent = trace.nesting_is_declared ? DeclaredParent(trace, id) : Enclosing(trace, previous, span.time);
    if (span.detached) {
      trace.span_shortcuts[id] = previous;
    } else {
      previous = id;
    }
    if (!span.parent) continue;

    Span& parent = trace.spans[span.parent];
    span.depth = parent.depth + 1;
    if (span.depth >= deepest) {
      return InputError("too_deep", fmt::format("{}: spans nest more than {} deep at {}; raise --max-depth to read it",
                                                schema::Printable(trace.provenance.file), FormatCount(deepest),
                                                Quote(trace.names[span.name])));
    }
    if (HasShortcutUp(trace, span)) AddShortcutUp(trace, id);
    if (Nanos& covered = covered_until[span.parent]; !span.detached && span.time.end > covered) {
      parent.self_ns -= span.time.end - std::max(covered, span.time.start);
      covered = span.time.end;
    }
  }
  return absl::OkStatus();
}

SpanId InnermostSpan(const Trace& trace, ThreadId thread, Interval time) {
  return thread ? InnermostBefore(trace, thread, FirstSpanFrom(trace, thread, time.start + 1), time) : SpanId();
}

SpanId SpanCursor::Innermost(ThreadId thread, Interval time) {
  constexpr int kMostMoves = 16;
  if (!thread) return {};
  const Thread& rows = trace_.threads[thread];
  const auto later = [&](size_t row) {
    return row == rows.end_span || trace_.spans[SpanId(row)].time.start > time.start;
  };
  size_t& after = after_[thread];
  after = std::max(after, rows.first_span);
  for (int moves = 0; moves < kMostMoves && !later(after); ++moves) ++after;
  if (!later(after) || (after > rows.first_span && later(after - 1)))
    after = FirstSpanFrom(trace_, thread, time.start + 1);
  return InnermostBefore(trace_, thread, after, time);
}

size_t FirstSpanFrom(const Trace& trace, ThreadId thread, Nanos time) {
  const Thread& owner = trace.threads[thread];
  const std::span<const Span> spans =
      std::span(trace.spans).subspan(owner.first_span, owner.end_span - owner.first_span);
  const auto found = std::ranges::lower_bound(spans, time, {}, [](const Span& span) { return span.time.start; });
  return owner.first_span + static_cast<size_t>(found - spans.begin());
}

}  // namespace tracegraph
