// Reads candle-graph's JSON Lines, versions trace/6, /9 and /10. Its health errors keep the codes that it gives them.
#pragma once

#include <string_view>

#include "analyzer/base/error.h"
#include "analyzer/read/io/input.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

bool LooksLikeCandle(std::string_view head);

absl::StatusOr<Trace> ReadCandle(Input& input);

}  // namespace tracegraph
