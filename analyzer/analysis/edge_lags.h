// Gives each edge of a graph the lag that a replay uses.
#pragma once

#include "analyzer/analysis/graph.h"

namespace tracegraph {

// Each edge comes in with the whole time between its two instants. Afterwards the graph, replayed with no change, gives
// exactly the measured times.
void SetLags(Graph& graph);

}  // namespace tracegraph
