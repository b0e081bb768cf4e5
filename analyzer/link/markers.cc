#include "analyzer/link/markers.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "analyzer/link/range_roles.h"
#include "schema/range_names.h"
#include "schema/step_work.h"

namespace tracegraph {
namespace {

// A writer that rounds starts and durations separately makes neighbours overlap by up to a microsecond.
bool Follows(Interval later, Interval earlier) {
  constexpr Nanos kRounding = 1000;
  const Nanos overlap = earlier.end - later.start;
  return later.start > earlier.start && (overlap <= 0 || (overlap <= kRounding && later.end - earlier.end > overlap));
}

std::vector<StepMarker> Outermost(const Trace& trace, std::vector<SpanId> spans) {
  std::ranges::sort(spans, {}, [&trace](SpanId id) { return std::pair(trace.spans[id].time.start, id); });
  std::vector<StepMarker> markers;
  for (const SpanId id : spans) {
    const Span& span = trace.spans[id];
    if (!markers.empty() && !Follows(span.time, markers.back().time)) continue;
    if (span.cut == schema::Cut::kStart || span.cut == schema::Cut::kBoth) continue;
    if (!markers.empty()) markers.back().time.end = std::min(markers.back().time.end, span.time.start);
    markers.push_back({span.time, span.thread, id, span.cut == schema::Cut::kNone});
  }
  return markers;
}

std::vector<StepMarker> Instants(const std::vector<const Mark*>& marks) {
  std::vector<StepMarker> markers;
  markers.reserve(marks.size());
  for (const Mark* mark : marks) markers.push_back({{mark->time, mark->time}, mark->thread});
  const auto start = [](const StepMarker& marker) { return marker.time.start; };
  std::ranges::stable_sort(markers, {}, start);
  markers.erase(std::ranges::unique(markers, {}, start).begin(), markers.end());
  return markers;
}

// The name that selects all the ranges that differ from this one only in their numbers.
std::string NameOfAllLike(std::string_view name) {
  const std::string_view stem = schema::StripCounter(name);
  return schema::PatternOf(stem) == stem ? std::string(stem) : schema::PatternOf(name);
}

// Groups ranges, or marks, by name, and again by name without its numbers where that joins several names.
template <typename Item>
class NameGroups {
 public:
  using Key = std::pair<std::string_view, std::string_view>;  // Domain and name.

  void Add(const Key& key, Item item) { by_name_[key].push_back(item); }

  // Each group with the name that selects it, in order of that name.
  std::map<std::string, std::vector<Item>> Take() && {
    std::map<std::string, std::vector<Item>> groups;
    std::map<std::string, std::vector<const std::vector<Item>*>> alike;
    for (const auto& [key, items] : by_name_) {
      if (key.second.empty()) continue;
      alike[schema::WithDomain(key.first, NameOfAllLike(key.second))].push_back(&items);
      if (items.size() > 1) groups[schema::WithDomain(key.first, key.second)] = items;
    }
    for (const auto& [name, parts] : alike) {
      if (parts.size() < 2) continue;
      std::vector<Item>& group = groups[name];
      group.clear();
      for (const std::vector<Item>* part : parts) group.insert(group.end(), part->begin(), part->end());
    }
    return groups;
  }

 private:
  absl::flat_hash_map<Key, std::vector<Item>> by_name_;
};

bool IsUsers(const Trace& trace, const Span& span) {
  return !span.library && !schema::IsLibraryRange(trace.names[span.domain], trace.names[span.name]);
}

}  // namespace

std::vector<StepMarker> RangeMarkers(const Trace& trace, std::string_view name) {
  std::vector<SpanId> spans;
  for (const SpanId id : trace.spans.ids()) {
    const Span& span = trace.spans[id];
    if (schema::RangeMatches(name, trace.names[span.domain], trace.names[span.name])) spans.push_back(id);
  }
  return spans.empty() ? InstantMarkers(trace, name) : Outermost(trace, std::move(spans));
}

std::vector<StepMarker> InstantMarkers(const Trace& trace, std::string_view name) {
  std::vector<const Mark*> marks;
  for (const Mark& mark : trace.marks) {
    if (schema::RangeMatches(name, trace.names[mark.domain], trace.names[mark.name])) marks.push_back(&mark);
  }
  return Instants(marks);
}

std::vector<StepMarker> KernelMarkers(const Trace& trace, std::string_view text) {
  std::vector<StepMarker> markers;
  for (const DeviceOp& op : trace.ops) {
    if (op.kind != OpKind::kKernel || trace.names[op.name].find(text) == std::string_view::npos) continue;
    // Skip kernels with no launch record, unless the trace has no calls at all and GPU order is all there is. A graph
    // launch that runs the kernel many times gives one marker.
    if (!op.call && !trace.calls.empty()) continue;
    if (!markers.empty() && markers.back().time.start == op.launched_at) continue;
    markers.push_back({{op.launched_at, op.launched_at}, op.call ? trace.calls[op.call].thread : ThreadId()});
  }
  return markers;
}

std::vector<StepMarker> ProfilerMarkers(const Trace& trace) {
  std::vector<StepMarker> markers;
  for (const Call& call : trace.calls) {
    const bool open = !markers.empty() && !markers.back().has_end;
    if (call.role == schema::ApiRole::kProfilerStart && !open) {
      markers.push_back({{call.time.end, call.time.end}, call.thread, {}, false});
    } else if (call.role == schema::ApiRole::kProfilerStop && open) {
      markers.back().time.end = std::max(call.time.start, markers.back().time.start);
      markers.back().has_end = true;
    }
  }
  return markers;
}

std::optional<NamedMarkers> ConventionalMarkers(const Trace& trace) {
  constexpr int8_t kNone = -1;
  Column<Name, std::optional<int8_t>> convention_of(trace.names.size());
  Column<Span, int8_t> outermost(trace.spans.size(),
                                 kNone);  // The outermost convention around each span.
  std::map<int8_t, std::vector<SpanId>> spans;
  absl::flat_hash_set<int8_t> found_inside_another;
  for (const SpanId id : trace.spans.ids()) {
    const Span& span = trace.spans[id];
    std::optional<int8_t>& cached = convention_of[span.name];
    if (!cached) cached = static_cast<int8_t>(schema::ConventionalName(trace.names[span.name]).value_or(kNone));
    const int8_t own = *cached != kNone && IsUsers(trace, span) ? *cached : kNone;
    const int8_t outer = span.parent ? outermost[span.parent] : kNone;
    outermost[id] = outer != kNone ? outer : own;
    if (own == kNone) continue;
    spans[own].push_back(id);
    if (outer != kNone && outer != own) found_inside_another.insert(own);
  }

  std::optional<NamedMarkers> best;
  std::pair<bool, Nanos> best_key;
  for (auto& [convention, ids] : spans) {
    std::vector<StepMarker> markers = Outermost(trace, std::move(ids));
    if (markers.empty()) continue;
    const std::pair key(found_inside_another.contains(convention), markers.front().time.start);
    if (best && best_key <= key) continue;
    best_key = key;
    const std::string_view text = trace.names[trace.spans[markers.front().span].name];
    best = {std::string(schema::RangeStem(text)), std::move(markers)};
  }
  return best;
}

std::optional<NamedMarkers> FrameworkMarkers(const Trace& trace) {
  Column<Name, std::optional<bool>> serves(trace.names.size());
  std::vector<SpanId> spans;
  for (const SpanId id : trace.spans.ids()) {
    const Span& span = trace.spans[id];
    if (span.library) continue;
    std::optional<bool>& serving = serves[span.name];
    if (!serving) serving = schema::IsServingStep(trace.names[span.name]);
    if (*serving || AttributeOf<int64_t>(trace, span, kStepNumberKey)) spans.push_back(id);
  }
  std::vector<StepMarker> markers = Outermost(trace, std::move(spans));
  if (markers.empty()) return std::nullopt;
  return NamedMarkers{NameOfAllLike(trace.names[trace.spans[markers.front().span].name]), std::move(markers)};
}

std::vector<NamedMarkers> RepeatingRanges(const Trace& trace) {
  NameGroups<SpanId> ranges;
  for (const SpanId id : trace.spans.ids()) {
    const Span& span = trace.spans[id];
    if (IsUsers(trace, span))
      ranges.Add({trace.names[span.domain], schema::SplitOperatorText(trace.names[span.name]).name}, id);
  }
  NameGroups<const Mark*> marks;
  for (const Mark& mark : trace.marks) {
    if (!schema::IsLibraryRange(trace.names[mark.domain], trace.names[mark.name]))
      marks.Add({trace.names[mark.domain], trace.names[mark.name]}, &mark);
  }
  std::vector<NamedMarkers> repeating;
  for (auto& [name, spans] : std::move(ranges).Take()) repeating.push_back({name, Outermost(trace, std::move(spans))});
  for (const auto& [name, instants] : std::move(marks).Take()) repeating.push_back({name, Instants(instants)});
  std::erase_if(repeating,
                [](const NamedMarkers& range) { return range.markers.size() < 2 || NamesALayer(range.name); });
  std::ranges::stable_sort(repeating, {}, [&trace](const NamedMarkers& range) {
    const StepMarker& first = range.markers.front();
    return std::tuple(first.span ? trace.spans[first.span].depth : 0, first.time.start, -std::ssize(range.markers));
  });
  return repeating;
}

}  // namespace tracegraph
