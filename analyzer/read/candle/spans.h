// The span tree of a candle-graph file. Its nesting is declared, not implied by time: siblings may run at once.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "analyzer/base/interval.h"
#include "analyzer/read/candle/records.h"

namespace tracegraph::candle {

struct SpanRecord {
  const Record* start = nullptr;
  Interval time;
  bool ended = false;
  const SpanRecord* parent = nullptr;
  int64_t order = 0;  // Its id in the trace. A parent's is lower than its children's.
};

struct SpanTree {
  // Null, and a fault of this code, if `record` names a span that is not in the file.
  const SpanRecord* Find(File& file, const Record& record, const std::string& field = "span_id",
                         std::string_view code = "unknown_span") const;

  std::map<std::string, SpanRecord> by_id;
  const SpanRecord* measured = nullptr;
  bool failed = false;  // The producer says that the capture failed, which excuses what it left unfinished.
};

// Checks what only this format requires of the tree. Linking checks the rest.
SpanTree BuildSpanTree(File& file);

}  // namespace tracegraph::candle
