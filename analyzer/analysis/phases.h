// Which phase of training each span path is in.
#pragma once

#include "analyzer/link/selection.h"

namespace tracegraph {

// A path's phase comes from a probe, or else from its name, or else from its parent.
Column<PathNode, Phase> PhasesOf(const Selection& selection);

}  // namespace tracegraph
