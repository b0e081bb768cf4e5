#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/base/fields.h"

namespace tracegraph {

// The digest of the selection's rank at index `rank`. `follow` is left empty.
Digest DigestOf(const Analysis& analysis, size_t rank);

// One line of JSON.
std::string DigestText(Digest digest);

// The type of a digest's JSON line.
ValueType DigestType();

}  // namespace tracegraph
