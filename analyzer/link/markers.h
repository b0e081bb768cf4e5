// Finds what marks the start of each step in a linked trace.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/trace/trace.h"

namespace tracegraph {

struct StepMarker {
  Interval time;
  ThreadId thread;
  SpanId span;          // None if the marker is an instant, a kernel launch or a profiler call.
  bool has_end = true;  // False if the recording ends before the marker does.
};

// Each function returns markers in order of start. A range that begins while an earlier marker is open, on any thread,
// is skipped. If no range has the name, RangeMarkers takes the instants that do.
std::vector<StepMarker> RangeMarkers(const Trace& trace, std::string_view name);
std::vector<StepMarker> InstantMarkers(const Trace& trace, std::string_view name);
std::vector<StepMarker> KernelMarkers(const Trace& trace, std::string_view text);
std::vector<StepMarker> ProfilerMarkers(const Trace& trace);

struct NamedMarkers {
  std::string name;
  std::vector<StepMarker> markers;
};

// The outermost range with a conventional name, such as "step".
std::optional<NamedMarkers> ConventionalMarkers(const Trace& trace);

// The ranges that a framework says are steps: those with JAX's `step_num`, and the marks of LLM serving engines.
std::optional<NamedMarkers> FrameworkMarkers(const Trace& trace);

// The ranges and instants that the user wrote and that come more than once: outermost first, then in order of
// appearance. Names that differ only in their numbers ("frame 1", "frame 2") are also listed together, as one. A
// model's layers and blocks are left out.
std::vector<NamedMarkers> RepeatingRanges(const Trace& trace);

}  // namespace tracegraph
