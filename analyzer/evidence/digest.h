#pragma once

#include "analyzer/evidence/document.h"
#include "analyzer/evidence/inquiry.h"

namespace tracegraph {

// Of one of the inquiry's scopes. `follow` is left empty.
Digest DigestOf(const Inquiry& inquiry, size_t scope);

// One line of JSON.
std::string DigestText(Digest digest);

}  // namespace tracegraph
