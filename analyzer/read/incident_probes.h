// Decodes the probes about slow and stuck steps, failed allocations and a loss that is not finite.
#pragma once

#include "analyzer/read/stack_probes.h"

namespace tracegraph {

// Returns false if the probe is not in its form.
bool AddIncident(schema::ProbeKind kind, const Fields& fields, const Origin& origin, const StackProbes& stacks,
                 Trace& trace);

}  // namespace tracegraph
