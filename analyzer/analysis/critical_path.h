// The chosen updates' critical path by cause, as measured or after an edit. Ranks are replayed apart, and the slowest
// stands for the run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/analysis/selector.h"
#include "analyzer/link/focus.h"
#include "analyzer/link/graph.h"

namespace tracegraph {

// Multiplies the host time within the spans that `selector` picks, and the time of the kernels whose name it picks.
struct Edit {
  Selector selector;
  double factor = 1;
};

struct PathShare {
  Cause cause{};
  PathId path;
  std::string name;  // Of the kernel or the call, if it is one.
  int64_t pieces = 0;
  Nanos time = 0;              // On the path.
  std::optional<Nanos> slack;  // The least of any of its pieces; only without edits.
};

struct CriticalPath {
  int64_t rank = 0;
  Nanos wall_ns = 0;
  std::vector<PathShare> shares;  // Their times sum to `wall_ns`. Without edits, work off the path is listed too.
  std::vector<bool> edit_applies;
  Gaps gaps;
};

// Nothing, and a gap in `why_not`, where the evidence is too thin to replay.
std::optional<CriticalPath> FindCriticalPath(const Focus& focus, const std::vector<Edit>& edits, Gaps& why_not);

}  // namespace tracegraph
