// The parts of a summary that say what was analysed: where it came from, whether it is sound, and which step it is.
#pragma once

#include <cstddef>

#include "analyzer/link/selection.h"
#include "analyzer/results/document.h"

namespace tracegraph {

// How much of each list and text a bounded document holds.
struct Bounds {
  size_t rows = 0;   // Of spans, kernels and findings.
  size_t items = 0;  // Of devices, gaps, tags and the like.
  size_t text = 0;   // Characters of a name, path or command.
};

Json ProvenanceJson(const Selection& selection, const Bounds& bounds);
Json HealthJson(const Selection& selection);
Json StepsJson(const Selection& selection, const Bounds& bounds);

// Shortens every string in `value`, in place.
void ShortenTexts(Json& value, size_t width);

}  // namespace tracegraph
