// Tells the host's long stretches of other work from the time that it spends launching.
#pragma once

#include "analyzer/analysis/time_model.h"

namespace tracegraph {

class Analysis;

// The long stretches between launches and syncs. With `any_length`, every stretch counts as long.
IntervalSet QuietTimes(const StepGraph& step, bool any_length);

// Whether the edge is host time that lies mostly in a quiet stretch.
bool Stalls(const StepGraph& step, const IntervalSet& quiet, const Edge& edge);

// Whether the path's phase or name says that it loads data.
bool LoadsData(const Analysis& analysis, PathId path);

// Whether the path ends in an operator or another range of a library's, which the user cannot add ranges to.
bool IsOperator(const Paths& paths, PathId path);

}  // namespace tracegraph
