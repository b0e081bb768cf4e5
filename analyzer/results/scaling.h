// What `whatif --scale TEXT=FACTOR` changes.
#pragma once

#include <optional>
#include <string>

#include "analyzer/analysis/analysis.h"
#include "analyzer/base/fields.h"

namespace tracegraph {

// Multiplies the host time within the spans that `text` picks, and the time of the kernels and memcpys that it picks.
struct Scaling {
  std::string text;
  double factor = 1;
};
void Declare(FieldList<Scaling>& f);

inline constexpr std::string_view kClassPrefix = "class:";

struct AppliedScaling {
  Edit edit;  // Null if it picks nothing.
  bool picks_work = false;
  bool picks_launching_spans = false;  // Spans that launch kernels, which stay as they are.
  bool picks_producer = false;
};

// The analysis must have a model.
AppliedScaling ApplyScaling(const Analysis& analysis, const Scaling& scaling);

}  // namespace tracegraph
