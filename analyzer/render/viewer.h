#pragma once

#include <string>

#include "analyzer/analysis/analysis.h"
#include "analyzer/results/document.h"

namespace tracegraph {

inline constexpr size_t kMostDrawnEvents = 1'500'000;

// One HTML file that needs nothing else. `comparison` may be null.
std::string ViewerHtml(const Analysis& analysis, const Json& comparison, size_t most_events = kMostDrawnEvents);

}  // namespace tracegraph
