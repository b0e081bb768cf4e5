// Kernels, calls and copies of the chosen steps, by name.
#pragma once

#include <functional>
#include <string>

#include "analyzer/analysis/selector.h"
#include "analyzer/link/selection.h"
#include "analyzer/trace/named_totals.h"

namespace tracegraph {

// Sums the scope's events whose place `keep` accepts.
NamedTotals SumByName(const Scope& scope, const std::function<bool(Place)>& keep);

// A kernel's full name, or a description of a memcpy, memset or graph: "copy host_to_device (pageable to device)".
std::string OpName(const Trace& trace, const DeviceOp& op);

}  // namespace tracegraph
