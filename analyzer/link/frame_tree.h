// Which Python frames were on a thread's stack at some time.
#pragma once

#include <vector>

#include "analyzer/trace/trace.h"

namespace tracegraph {

class FrameTree {
 public:
  // `trace` must be linked, and outlive the tree.
  explicit FrameTree(const Trace& trace);

  // Rows of the trace's frames, the innermost first.
  std::vector<size_t> StackAt(ThreadId thread, Nanos time) const;

 private:
  const std::vector<Frame>& frames_;
  std::vector<size_t> parents_;  // SIZE_MAX at the top.
};

}  // namespace tracegraph
