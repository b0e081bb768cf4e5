// Totals that another tool computed. They have no times, so they belong to a whole recording and to no step.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "analyzer/base/stats.h"
#include "schema/vocabulary.h"

namespace tracegraph {

enum class OpKind : uint8_t { kKernel, kCopy, kFill, kGraph };
constexpr auto EnumNames(OpKind /*tag*/) { return schema::Names("kernel", "copy", "fill", "graph"); }

struct ReportedRange {
  Stats time;
  std::optional<Nanos> projected_ns;
};

// A trace never has both the events of a kind and its totals, so nothing can be counted twice.
struct ReportedTotals {
  std::map<std::string, Stats> kernels;
  std::map<std::string, Stats> calls;
  std::map<std::pair<OpKind, schema::CopyDirection>, Stats> copies;
  std::map<std::string, ReportedRange> ranges;
  bool beside = false;  // They are from `--nsight-dir`, and their ranges are to be matched with the trace's.
};

// A device's busy time, where the format cannot place it on the host's clock.
struct UnplacedBusyTime {
  int64_t device = 0;
  Nanos busy_ns = 0;
};

}  // namespace tracegraph
