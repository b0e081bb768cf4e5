// The run, for the viewer: every step, and which of them are worth embedding in full.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/base/fields.h"
#include "analyzer/findings/findings.h"

namespace tracegraph {

struct ViewStep {
  int64_t number = 0;
  schema::StepState state{};
  std::optional<schema::StepKind> kind;
  Nanos time_ns = 0;
  std::optional<Nanos> typical_ns;  // Only a step that counts in the run's figures has one.
  bool slow = false;
  bool recorded = false;
};
void Declare(FieldList<ViewStep>& f);

// Of a long run, each stands for several neighbours and is the slowest of them. Those in `kept` are never left out.
std::vector<ViewStep> StepsForView(const Analysis& analysis, std::span<const int64_t> kept);

struct NotableStep {
  int64_t number = 0;
  int64_t typical = 0;  // The typical step of its kind, which may be itself.
};

// The typical and the slowest recorded steps of each kind, the most telling first.
std::vector<NotableStep> NotableSteps(const Analysis& analysis);

}  // namespace tracegraph
