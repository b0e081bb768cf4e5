// candle-graph's health rules for everything but the span tree.
#pragma once

#include "analyzer/read/candle/records.h"
#include "analyzer/read/candle/spans.h"

namespace tracegraph::candle {

void CheckEvents(File& file, const SpanTree& tree);

// What the producer promised in `capture_contract`: its labels, and its list of gradients.
void CheckContract(File& file, const SpanTree& tree);

}  // namespace tracegraph::candle
