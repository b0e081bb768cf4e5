// Divides some of a thread's time among its stacks.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "analyzer/link/source_index.h"

namespace tracegraph {

// A sample counts only towards the times in which it was taken. Samples are further apart than most spans are long, so
// the nearest one is often of other code.
class StackTimes {
 public:
  using Times = std::map<std::pair<SourceId, schema::ThreadState>, Nanos>;

  void Add(const Trace& trace, const SourceIndex& index, ThreadId thread, Interval time);

  // How much of the added time the threads had a stack.
  Nanos covered() const { return covered_; }
  // Whether one or two samples stand for all of it.
  bool few_samples() const;
  // These add up to `covered`, unless no sample was taken in that time, and then there are none.
  Times ByStack() const;

 private:
  struct Sample {
    Times::key_type stack;
    Nanos weight = 0;  // Its pause and its wait.
    Nanos around = 0;  // The length of the time in which it was taken.
  };

  Nanos covered_ = 0;
  Times exact_;  // Of a trace that has Python's frames, or samples without their times.
  std::vector<Sample> samples_;
  Nanos waited_ = 0;  // For the GIL, by those samples.
  // Waits for the GIL that ended later, by the stack that was then read. They count only if they fill most of the time,
  // as in a range that a native function opens while it holds the GIL. A short one may be the scheduler's doing.
  Times unfinished_;
  Nanos unfinished_ns_ = 0;
};

}  // namespace tracegraph
