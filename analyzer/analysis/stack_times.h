// Divides some of a thread's time among its stacks.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "analyzer/link/source_index.h"

namespace tracegraph {

// A sample counts only towards the stretch of time in which it was taken: samples are further apart than most spans are
// long, so the nearest one is often of other code. A long stretch is divided among its own samples. Most short ones
// have none, so their total is divided among the samples of them all.
class StackTimes {
 public:
  using Times = std::map<std::pair<SourceId, schema::ThreadState>, Nanos>;

  void Add(const Trace& trace, const SourceIndex& index, ThreadId thread, Interval time);

  // How much of the added time the threads had a stack.
  Nanos covered() const { return covered_; }
  // Whether one or two samples stand for most of it.
  bool few_samples() const { return samples_ < 3 && 2 * measured_ < covered_; }
  // Time for which no sample speaks is left out.
  Times ByStack() const;

 private:
  Nanos covered_ = 0;
  Nanos measured_ = 0;  // By Python's frames, or by the sampler's waits for the GIL.
  int64_t samples_ = 0;
  Times divided_;
  Nanos short_ns_ = 0;
  Times short_weights_;
};

}  // namespace tracegraph
