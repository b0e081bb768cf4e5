// The answer for the chosen steps, of bounded size whatever the input.
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/results/document.h"

namespace tracegraph {

// At most 16 KiB of JSON.
Json Summarize(const Analysis& analysis);

// The summary with longer lists and more of them, in at most 256 KiB. `comparison` is null, or itself bounded.
Json BuildPacket(const Analysis& analysis, const Json& comparison = Json());

}  // namespace tracegraph
