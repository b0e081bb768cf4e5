#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/base/fields.h"

namespace tracegraph {

// Of the selection's rank in that place. `follow` is left empty.
Digest DigestOf(const Analysis& analysis, size_t rank);

// One line of JSON.
std::string DigestText(Digest digest);

// The form of that line.
ValueType DigestType();

}  // namespace tracegraph
