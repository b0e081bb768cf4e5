#include "analyzer/analysis/frames.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace tracegraph {

std::vector<FrameGroup> GroupFrames(const Selection& selection) {
  std::map<std::string_view, FrameGroup> groups;
  for (const Scope& scope : selection.scopes) {
    const Trace& trace = scope.trace();
    std::vector<Frame> frames;
    std::ranges::copy_if(trace.frames, std::back_inserter(frames),
                         [&scope](const Frame& frame) { return scope.Owns(frame.time.start); });
    std::ranges::sort(frames, {}, [&trace](const Frame& frame) {
      return std::tuple(frame.thread, frame.time.start, -frame.time.end, trace.names[frame.name]);
    });
    std::vector<std::pair<const Frame*, FrameGroup*>> open;
    for (const Frame& frame : frames) {
      while (!open.empty() &&
             (open.back().first->thread != frame.thread || !open.back().first->time.Encloses(frame.time)))
        open.pop_back();
      FrameGroup& group = groups[trace.names[frame.name]];
      group.name = trace.names[frame.name];
      group.time.Add(frame.time.length());
      group.self_ns += frame.time.length();
      if (!open.empty()) open.back().second->self_ns -= frame.time.length();
      open.emplace_back(&frame, &group);
    }
  }
  std::vector<FrameGroup> rows;
  rows.reserve(groups.size());
  for (const auto& [name, group] : groups) rows.push_back(group);
  return rows;
}

}  // namespace tracegraph
