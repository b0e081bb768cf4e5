#pragma once

#include "analyzer/link/scope.h"

namespace tracegraph {

// What the reader could not use, and what is missing in the chosen steps.
Gaps GapsOf(const Scope& scope);

}  // namespace tracegraph
