// Makes traces of a recording's reports. The trace reports give a timeline. A summary stands in only for a trace
// report that is absent, and gives totals, never events.
#pragma once

#include <vector>

#include "analyzer/read/nsight/reports.h"
#include "analyzer/trace/trace.h"

namespace tracegraph::nsight {

// One for each process that makes calls, by pid; a single one if the reports show no calls.
std::vector<Trace> TracesOf(const Reports& reports);

// Puts the totals of a recording beside a trace on another clock. Ranges are there to be matched by name; device work
// is used only if `trace` has none of its own.
void AttachTotals(const std::vector<Trace>& recording, Trace& trace);

}  // namespace tracegraph::nsight
