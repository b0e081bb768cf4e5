#pragma once

#include <string_view>

#include "analyzer/trace/trace.h"

namespace tracegraph::nsight {

// Adds the NCCL payload in an NVTX range's `jsonText` to the trace's attributes, under the keys that a dump uses.
AttributeRange NcclAttributes(std::string_view json, Trace& trace);

}  // namespace tracegraph::nsight
