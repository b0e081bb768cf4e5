// Which phase of training each span path is in.
#pragma once

#include "analyzer/link/selection.h"

namespace tracegraph {

// As a probe says, or else as its name does, or else its parent's.
Column<PathNode, Phase> PhasesOf(const Selection& selection);

}  // namespace tracegraph
