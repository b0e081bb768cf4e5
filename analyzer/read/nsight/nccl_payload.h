#pragma once

#include <string_view>

#include "analyzer/trace/trace.h"

namespace tracegraph::nsight {

// Adds what NCCL says in a range's `jsonText` to the trace's attributes, under the keys that a dump has.
AttributeRange NcclAttributes(std::string_view json, Trace& trace);

}  // namespace tracegraph::nsight
