// What the chosen updates would take with some spans or kernels scaled.
#pragma once

#include <string>
#include <vector>

#include "analyzer/evidence/document.h"
#include "analyzer/link/focus.h"
#include "analyzer/trace/error.h"

namespace tracegraph {

struct Scale {
  std::string text;
  double factor = 1;
};

// Fails if a scale picks nothing. Where the evidence is too thin, the document has a gap and no prediction.
absl::StatusOr<Json> WhatIf(const Focus& focus, const std::vector<Scale>& scales);

}  // namespace tracegraph
