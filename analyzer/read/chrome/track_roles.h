// What each track of a Chrome trace holds, by the names that each profiler gives its processes and tracks.
#pragma once

#include <string_view>

#include "analyzer/read/chrome/layout.h"

namespace tracegraph::chrome {

enum class TrackRole : uint8_t {
  kHost,
  kWork,
  kAllWork,        // Work that may be on its stream's own track too.
  kSteps,          // The device's view of the steps.
  kRedrawn,        // The work of other tracks again, grouped or summarised.
  kNotUnderstood,  // It belongs to a device, and that is all that is known.
};

struct TrackUse {
  TrackRole role = TrackRole::kHost;
  Queue queue;
  std::string_view format;  // The profiler that writes such tracks, if that is known.
};

Column<Thread, TrackUse> UsesOfTracks(const Layout& layout);

}  // namespace tracegraph::chrome
