// The span tree of a candle-graph file. Its nesting is declared, not implied by time: siblings may run at once.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "analyzer/base/interval.h"
#include "analyzer/read/candle/records.h"

namespace tracegraph::candle {

struct SpanRecord {
  const Record* start = nullptr;
  Interval time;
  bool ended = false;
  SpanRecord* parent = nullptr;
  Nanos children_total = 0;
  int64_t order = 0;  // The span's id in the Trace. A parent's id is lower than its children's.
};

struct SpanTree {
  // The span that `record` names in `field`. If the file has no such span, adds a fault with `code` and returns null.
  SpanRecord* Find(File& file, const Record& record, std::string_view field = "span_id",
                   std::string_view code = "unknown_span") const;

  std::vector<SpanRecord> spans;  // In the file's order.
  absl::flat_hash_map<std::string_view, SpanRecord*> by_id;
  const SpanRecord* measured = nullptr;
  bool failed = false;  // The producer says that the capture failed, so unfinished spans are not faults.
};

// Checks only the rules that are specific to candle-graph. Linking checks the rest of the tree.
SpanTree BuildSpanTree(File& file);

}  // namespace tracegraph::candle
