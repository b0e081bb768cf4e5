// Gives each edge of a graph the lag that a replay uses.
#pragma once

#include "analyzer/analysis/graph.h"

namespace tracegraph {

// On entry, each edge's lag is the whole time between its two nodes. On return, replaying the graph unchanged gives
// exactly the measured times.
void SetLags(Graph& graph);

}  // namespace tracegraph
