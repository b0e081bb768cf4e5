// Takes from span names what differs between runs, so that equal work gets equal paths.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/link/paths.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

class SpanNames {
 public:
  SpanNames(const Trace& trace, Paths& paths) : trace_(trace), paths_(paths) {}

  // From now on the counters of `marker` and its ancestors are dropped, also from names that start with theirs.
  void EnterStep(SpanId marker);

  // Without `emit_nvtx` suffixes, addresses and those counters, and after "DOMAIN:" if it has one.
  NameId Of(const Span& span);

 private:
  std::string WithoutCounters(std::string_view name) const;

  const Trace& trace_;
  Paths& paths_;
  std::vector<std::pair<std::string_view, std::string>> prefixes_;  // As written, and as shown; outermost first.
  absl::flat_hash_map<std::pair<NameId, NameId>, NameId> cache_;
};

}  // namespace tracegraph
