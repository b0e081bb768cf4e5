// Time by Python function. Frames nest among themselves and never with spans: an annotation opens inside one frame and
// outlives it.
#pragma once

#include <string_view>
#include <vector>

#include "analyzer/base/stats.h"
#include "analyzer/link/selection.h"

namespace tracegraph {

struct FrameGroup {
  std::string_view name;
  Stats time;
  Nanos self_ns = 0;
};

// Groups the frames that start in the chosen steps by name.
std::vector<FrameGroup> GroupFrames(const Selection& selection);

}  // namespace tracegraph
