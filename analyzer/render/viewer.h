#pragma once

#include <string>

#include "analyzer/evidence/document.h"
#include "analyzer/evidence/inquiry.h"

namespace tracegraph {

inline constexpr size_t kMostDrawnEvents = 1'500'000;

// One HTML file that needs nothing else. `comparison` may be null.
std::string ViewerHtml(const Inquiry& inquiry, const Json& comparison, size_t most_events = kMostDrawnEvents);

}  // namespace tracegraph
