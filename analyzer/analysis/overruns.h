// Names the code in which slow steps spent their extra time, from the stacks that the watchdog sampled.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analyzer/analysis/analysis.h"

namespace tracegraph {

struct Overrun {
  SourceLine source;
  std::vector<SourceLine> callers;  // In the same owner's code, the innermost first.
  schema::ThreadState state{};
  int64_t rank = 0;
};

// `steps` are rising step numbers. Sampling starts late in a step, so it may see only ordinary work. A function is
// therefore named only if it took longer than a whole typical step.
std::optional<Overrun> FindOverrun(const Analysis& analysis, std::span<const int64_t> steps, Nanos typical_ns);

}  // namespace tracegraph
