// The sequence in which a loop without ranges shows: what the program launches and waits for, or else its operators.
#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/trace/trace.h"

namespace tracegraph {

struct Beat {
  uint64_t symbol = 0;   // The same for the same kernel, kind of copy, wait or operator.
  uint64_t variant = 0;  // The symbol together with a kernel's grid and block.
  Nanos time = 0;        // On the host.
  NameId name;
  ThreadId thread;
  bool computes : 1 = false;    // It is a graph, an operator, or a kernel other than a collective.
  bool waits : 1 = false;       // It is a sync, or a copy that blocks.
  bool meets_host : 1 = false;  // It waits, or moves data to or from the host.
  bool is_graph : 1 = false;
  bool multiplies : 1 = false;  // It is a GEMM, a convolution or attention.
  bool attends : 1 = false;
  bool looks_up : 1 = false;  // As an embedding does.
  bool optimizes : 1 = false;
};

// In order of time. A graph's launch is one beat.
std::vector<Beat> LaunchBeats(const Trace& trace);

// The outermost operators of one thread.
std::vector<Beat> OperatorBeats(const Trace& trace, ThreadId thread);

}  // namespace tracegraph
