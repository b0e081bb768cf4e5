// The figures of a summary that add up the whole update.
#pragma once

#include "analyzer/evidence/document.h"
#include "analyzer/evidence/inquiry.h"

namespace tracegraph {

Json TotalsJson(const Inquiry& inquiry);

// One row for each device of each rank.
Json DevicesJson(const Inquiry& inquiry);

}  // namespace tracegraph
