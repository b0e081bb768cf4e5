// Nests each thread's spans by time, whatever their domain. Spans may cross; the parent is then the latest to start
// of those that enclose the child.
#pragma once

#include <cstdint>

#include "analyzer/base/error.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

// Sorts the spans, and sets their parents, depths and self times. Fails past `deepest` levels.
absl::Status NestSpans(Trace& trace, int64_t deepest);

// The innermost span on `thread` that encloses `time`, bounds included.
SpanId InnermostSpan(const Trace& trace, ThreadId thread, Interval time);

// The row of the first span on `thread` that starts at `time` or later.
size_t FirstSpanFrom(const Trace& trace, ThreadId thread, Nanos time);

// Like InnermostSpan, but takes constant time when each query is close in time to the previous one for that thread.
class SpanCursor {
 public:
  explicit SpanCursor(const Trace& trace) : trace_(trace), after_(trace.threads.size(), 0) {}

  SpanId Innermost(ThreadId thread, Interval time);

 private:
  const Trace& trace_;
  Column<Thread, size_t> after_;  // For each thread, the first span row that starts after the previous query.
};

}  // namespace tracegraph
