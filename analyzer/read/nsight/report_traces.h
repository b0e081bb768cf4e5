// Builds traces from a recording's reports. The trace reports give a timeline. A summary report is used only if the
// matching trace report is absent, and gives totals, never events.
#pragma once

#include <vector>

#include "analyzer/read/nsight/reports.h"
#include "analyzer/trace/trace.h"

namespace tracegraph::nsight {

// One trace for each process that makes CUDA calls, in pid order, or a single trace if the reports show no calls.
std::vector<Trace> TracesOf(const Reports& reports);

// Attaches the totals of an Nsight recording to a trace that is on another clock. Range totals are kept, to be matched
// by name. Kernel, memcpy and call totals are kept only if `trace` was recorded without GPU tracing.
void AttachTotals(const std::vector<Trace>& recording, Trace& trace);

}  // namespace tracegraph::nsight
