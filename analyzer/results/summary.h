// The answer for the chosen steps, of bounded size whatever the input.
#pragma once

#include "analyzer/findings/findings.h"
#include "analyzer/results/document.h"

namespace tracegraph {

// At most 16 KiB of JSON.
Json Summarize(const DiagnosedAnalysis& analysis, const Speller& spell);

// The summary with longer lists and more of them, in at most 256 KiB. `comparison` is null, or itself bounded.
Json BuildPacket(const DiagnosedAnalysis& analysis, const Speller& spell, const Json& comparison = Json());

}  // namespace tracegraph
