// Measures how much of a trace's work begins in a stretch of the host's time, to judge what would make a step.
#pragma once

#include <vector>

#include "analyzer/trace/trace.h"

namespace tracegraph {

// Work is the kernels, or any device work if there are none, or else the host's spans and time.
class WorkMeter {
 public:
  explicit WorkMeter(const Trace& trace);

  double TimeIn(Interval launched) const;

  // Whether a loop that runs during `launched` is what the program does, at least `share` of it. What is left over is
  // start-up, or saving at the end, which may be long if it is only a few launches.
  bool HoldsTheWork(Interval launched, double share) const;

 private:
  size_t CountBefore(Nanos time) const;

  Interval extent_;
  std::vector<Nanos> starts_;   // Rising.
  std::vector<double> totals_;  // The time of the work before each start, and of all. Empty for the host's spans.
};

}  // namespace tracegraph
