// Fills a trace's model tables from its probes: a dump's `probe` records, or any format's marks in the probes' domain.
#pragma once

#include "analyzer/trace/trace.h"

namespace tracegraph {

// A probe that cannot be read is counted in a gap.
void DecodeProbes(Trace& trace, bool reads_binaries = true);

}  // namespace tracegraph
