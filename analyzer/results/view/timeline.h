// The chosen steps as rows of events that do not overlap, on the first rank's clock, ready to be drawn.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analyzer/analysis/analysis.h"
#include "schema/kernel_classes.h"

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
  uint32_t launch_row = 0;  // The row of the launching call plus 1, or 0 for none.
  Nanos launched_at = 0;
  schema::KernelClass kernel_class{};
};

enum class TrackKind : uint8_t { kCriticalPath, kThread, kStream, kIdle, kCollectives };
constexpr auto EnumNames(TrackKind /*tag*/) {
  return schema::Names("critical_path", "thread", "stream", "idle", "collectives");
}

struct DrawnRow {
  std::optional<int64_t> rank;  // None for the critical path.
  TrackKind kind{};
  std::string track;  // Adjacent rows with the same name are one track, outer events first.
  std::vector<DrawnEvent> events;
};

struct Timeline {
  NamePool names;
  std::vector<DrawnRow> rows;
  size_t events = 0;  // Spans, calls and device operations, before any merging.
  // Neighbouring events were merged if both they and the gap between them were shorter than this.
  Nanos merged_below = 0;
  size_t too_deep = 0;  // Events left out because they nest too deep.
};

// Past `most` events, short ones are merged.
Timeline TimelineOf(const Analysis& analysis, size_t most);

}  // namespace tracegraph
