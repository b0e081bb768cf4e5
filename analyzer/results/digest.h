#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/results/document.h"

namespace tracegraph {

// Of one of the analysis's scopes. `follow` is left empty.
Digest DigestOf(const Analysis& analysis, size_t scope);

// One line of JSON.
std::string DigestText(Digest digest);

}  // namespace tracegraph
