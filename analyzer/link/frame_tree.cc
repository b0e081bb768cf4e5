#include "analyzer/link/frame_tree.h"

#include <algorithm>

namespace tracegraph {

FrameTree::FrameTree(const Trace& trace) : frames_(trace.frames) {
  parents_.reserve(frames_.size());
  for (const Frame& frame : frames_) {
    size_t outer = parents_.size() - 1;
    while (outer != SIZE_MAX && (frames_[outer].thread != frame.thread || frames_[outer].time.end <= frame.time.start))
      outer = parents_[outer];
    parents_.push_back(outer);
  }
}

std::vector<size_t> FrameTree::StackAt(ThreadId thread, Nanos time) const {
  const auto after = std::ranges::upper_bound(frames_, std::pair(thread, time), {}, [](const Frame& frame) {
    return std::pair(frame.thread, frame.time.start);
  });
  std::vector<size_t> stack;
  for (size_t row = static_cast<size_t>(after - frames_.begin()) - 1; row != SIZE_MAX; row = parents_[row]) {
    if (frames_[row].thread == thread && frames_[row].time.Contains(time)) stack.push_back(row);
  }
  return stack;
}

}  // namespace tracegraph
