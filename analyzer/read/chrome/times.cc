#include "analyzer/read/chrome/times.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "analyzer/base/stats.h"

namespace tracegraph::chrome {
namespace {

template <typename Visit>
void ForEachTime(Trace& trace, Visit visit) {
  for (Span& span : trace.spans) visit(span.time.start, span.time.end);
  for (Call& call : trace.calls) visit(call.time.start, call.time.end);
  for (Frame& frame : trace.frames) visit(frame.time.start, frame.time.end);
  for (DeviceOp& op : trace.ops) {
    if (op.timed) visit(op.time.start, op.time.end);
  }
  Nanos unused = 0;
  for (Mark& mark : trace.marks) visit(mark.time, unused = mark.time);
  for (AllocatorSample& sample : trace.allocator_samples) visit(sample.origin.time, unused = sample.origin.time);
  for (FailedAllocation& failure : trace.failed_allocations) visit(failure.time, unused = failure.time);
  for (MemoryEvent& event : trace.memory) {
    if (event.time) visit(*event.time, unused = *event.time);
  }
}

std::optional<Interval> ExtentOf(Trace& trace) {
  std::optional<Interval> extent;
  ForEachTime(trace, [&extent](Nanos start, Nanos end) {
    const Interval known = extent.value_or(Interval{start, end});
    extent = Interval{std::min({known.start, start, end}), std::max({known.end, start, end})};
  });
  return extent;
}

// Drops events that are years away from the median start time, since their timestamps must be broken.
void DropWildTimes(Trace& trace) {
  std::vector<Nanos> starts;
  ForEachTime(trace, [&starts](Nanos start, Nanos /*end*/) { starts.push_back(start); });
  const Nanos middle = LowerMedian(std::move(starts));
  const auto wild = [middle](Nanos time) {
    return time < middle - (kLargestTime / 2) || time > middle + (kLargestTime / 2);
  };
  const auto wild_times = [&wild](const auto& row) { return wild(row.time.start) || wild(row.time.end); };
  const size_t dropped =
      std::erase_if(trace.spans, wild_times) + std::erase_if(trace.calls, wild_times) +
      std::erase_if(trace.frames, wild_times) +
      std::erase_if(trace.marks, [&wild](const Mark& mark) { return wild(mark.time); }) +
      std::erase_if(trace.memory, [&wild](const MemoryEvent& event) { return wild(event.time.value_or(0)); });
  std::erase_if(trace.failed_allocations, [&wild](const FailedAllocation& failure) { return wild(failure.time); });
  std::erase_if(trace.allocator_samples, [&wild](const AllocatorSample& sample) { return wild(sample.origin.time); });
  trace.gaps.Count(gap::kImplausibleTimes, static_cast<int64_t>(dropped), "event",
                   "years away from the rest, left out");
  for (DeviceOp& op : trace.ops) {
    op.timed = op.timed && !wild_times(op);
  }
}

// Kineto writes 0 for a start that lies before its base time, and keeps the duration. In a file whose clock really
// starts at 0, other events follow soon.
void DropClampedTimes(Trace& trace) {
  constexpr Nanos kLongestSilence = 10'000'000'000;
  std::optional<Interval> rest;
  ForEachTime(trace, [&rest](Nanos start, Nanos end) {
    if (start != 0) rest = rest.value_or(Interval{start, end}).Hull({start, end});
  });
  if (!rest || rest->start < kLongestSilence || rest->start < rest->length()) return;
  const auto clamped = [](const auto& row) { return row.time.start == 0; };
  for (DeviceOp& op : trace.ops) op.timed = op.timed && !clamped(op);
  const size_t dropped =
      std::erase_if(trace.spans, clamped) + std::erase_if(trace.calls, clamped) + std::erase_if(trace.frames, clamped);
  trace.gaps.Count(gap::kImplausibleTimes, static_cast<int64_t>(dropped), "event",
                   "stamped 0, long before the rest, left out");
}

}  // namespace

void Rebase(Trace& trace) {
  if (trace.provenance.format == "pytorch") DropClampedTimes(trace);
  std::optional<Interval> extent = ExtentOf(trace);
  if (extent && extent->end - (kLargestTime / 2) > extent->start) {
    DropWildTimes(trace);
    extent = ExtentOf(trace);
  }
  for (DeviceOp& op : trace.ops) {
    if (!op.timed) op.time = {};
  }
  if (!extent) return;
  const Nanos origin = extent->start;
  ForEachTime(trace, [origin](Nanos& start, Nanos& end) {
    start -= origin;
    end -= origin;
  });
  trace.provenance.base_ns = origin;
}

}  // namespace tracegraph::chrome
