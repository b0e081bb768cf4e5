#pragma once

#include <string>

#include "analyzer/findings/findings.h"
#include "analyzer/results/document.h"

namespace tracegraph {

inline constexpr size_t kMostDrawnEvents = 1'500'000;

// One HTML file that needs nothing else. `comparison` may be null.
std::string ViewerHtml(const DiagnosedAnalysis& analysis, const std::string& input, const Speller& spell,
                       const Json& comparison, size_t most_events = kMostDrawnEvents);

}  // namespace tracegraph
