// candle-graph's health rules for everything but the span tree.
#pragma once

#include "analyzer/read/candle/records.h"
#include "analyzer/read/candle/spans.h"

namespace tracegraph::candle {

void CheckEvents(File& file, const SpanTree& tree);

// Checks the file against the labels and the list of gradients that its producer promised in `capture_contract`.
void CheckContract(File& file, const SpanTree& tree);

}  // namespace tracegraph::candle
