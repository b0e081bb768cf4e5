// The chosen steps as rows of events that do not overlap, on the first rank's clock, ready to be drawn.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analyzer/analysis/analysis.h"

namespace tracegraph {

// What an event is, and so its colour.
enum class EventKind : uint8_t { kSpan, kCall, kKernel, kCommunication, kCopy, kLatency, kIdle, kWait, kMerged };
constexpr auto EnumNames(EventKind /*tag*/) {
  return schema::Names("span", "call", "kernel", "communication", "copy", "latency", "idle", "wait", "merged");
}

struct DrawnEvent {
  Interval time;
  NameId label;
  NameId detail;
  PathId path;
  EventKind look{};
  bool critical = false;
  uint32_t launch_row = 0;  // One more than the row of the call that launched it, or 0.
  Nanos launched_at = 0;
};

struct DrawnRow {
  std::optional<int64_t> rank;  // None for the critical path.
  std::string track;            // Rows with the same name in a row are one track, outer events first.
  std::vector<DrawnEvent> events;
};

struct Timeline {
  NamePool names;
  std::vector<DrawnRow> rows;
  size_t events = 0;       // Spans, calls and device operations, before any merging.
  Nanos merged_below = 0;  // Neighbours that are shorter than this, and closer, were merged.
  size_t too_deep = 0;     // Left out.
};

// Past `most` events, short ones are merged.
Timeline TimelineOf(const Analysis& analysis, size_t most);

}  // namespace tracegraph
