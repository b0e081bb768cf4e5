// Reads tracegraph's own dump. Its first segment, the capture, must end in a seal record. A later segment without a
// seal is left out.
#pragma once

#include <string_view>

#include "analyzer/base/error.h"
#include "analyzer/read/io/input.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

bool LooksLikeDump(std::string_view head);

absl::StatusOr<Trace> ReadDump(Input& input);

}  // namespace tracegraph
