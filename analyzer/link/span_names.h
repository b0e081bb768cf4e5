// Strips from span names the parts that differ between runs, so that the same work gets the same path.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/link/paths.h"
#include "analyzer/link/step_index.h"
#include "analyzer/trace/trace.h"

namespace tracegraph {

enum class Naming : uint8_t {
  kAcrossSteps,  // Numbers that change from step to step are left out.
  kOneStep,      // Only the marker's own counter is. Baseline files hold names of this kind.
};

class SpanNames {
 public:
  SpanNames(const StepIndex& index, Naming naming, Paths& paths)
      : index_(index), trace_(index.trace()), naming_(naming), paths_(paths) {}

  // After this call, Of drops the counters in the names of `marker` and its ancestors, also from names that start with
  // those names.
  void EnterStep(SpanId marker);

  // The span's name without `emit_nvtx` suffixes, addresses and step counters, prefixed with "DOMAIN:" if it has a
  // domain.
  NameId Of(const Span& span);

 private:
  std::string WithoutCounters(std::string_view name) const;

  const StepIndex& index_;
  const Trace& trace_;
  Naming naming_;
  Paths& paths_;
  // Each name with and without its counter, outermost first.
  std::vector<std::pair<std::string_view, std::string>> prefixes_;
  absl::flat_hash_map<std::pair<NameId, NameId>, NameId> cache_;
};

}  // namespace tracegraph
