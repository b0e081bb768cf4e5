#include "analyzer/link/markers.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "schema/range_names.h"

namespace tracegraph {
namespace {

std::vector<StepMarker> Outermost(const Trace& trace, std::vector<SpanId> spans) {
  std::ranges::sort(spans, {}, [&trace](SpanId id) { return std::pair(trace.spans[id].time.start, id); });
  std::vector<StepMarker> markers;
  for (const SpanId id : spans) {
    const Span& span = trace.spans[id];
    if (!markers.empty() && (span.time.start < markers.back().time.end || span.time.start == markers.back().time.start))
      continue;
    if (span.cut == schema::Cut::kStart || span.cut == schema::Cut::kBoth) continue;
    markers.push_back({span.time, span.thread, id, span.cut == schema::Cut::kNone});
  }
  return markers;
}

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
  return Outermost(trace, std::move(spans));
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

std::vector<NamedMarkers> RepeatingRanges(const Trace& trace) {
  using Key = std::pair<std::string_view, std::string_view>;  // Domain and name.
  absl::flat_hash_map<Key, std::vector<SpanId>> by_name;
  for (const SpanId id : trace.spans.ids()) {
    const Span& span = trace.spans[id];
    if (!IsUsers(trace, span)) continue;
    by_name[{trace.names[span.domain], schema::SplitOperatorText(trace.names[span.name]).name}].push_back(id);
  }
  std::map<Key, std::vector<SpanId>> groups;
  for (const auto& [key, spans] : by_name) {
    std::vector<SpanId>& group = groups[spans.size() > 1 ? key : Key(key.first, schema::StripCounter(key.second))];
    group.insert(group.end(), spans.begin(), spans.end());
  }

  std::vector<NamedMarkers> repeating;
  for (auto& [key, spans] : groups) {
    if (spans.size() < 2 || key.second.empty()) continue;
    std::vector<StepMarker> markers = Outermost(trace, std::move(spans));
    if (markers.size() > 1) repeating.push_back({schema::WithDomain(key.first, key.second), std::move(markers)});
  }
  std::ranges::stable_sort(repeating, {}, [&trace](const NamedMarkers& range) {
    const Span& first = trace.spans[range.markers.front().span];
    return std::pair(first.depth, first.time.start);
  });
  return repeating;
}

}  // namespace tracegraph
