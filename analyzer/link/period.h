// Finds the loop in a sequence of launches or operators, for a program that marks no steps.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analyzer/link/beats.h"
#include "analyzer/link/work_meter.h"

namespace tracegraph {

struct Loop {
  std::vector<size_t> starts;   // The beat with which each turn begins.
  size_t length = 0;            // How many beats a typical turn has.
  bool one_of_several = false;  // Much of the work is outside it.
};

// Turns need not be identical, and the first may differ. Of loops within each other this is the outermost, so that a
// model's layers are not taken for steps, unless an inner one is plainly a step.
std::optional<Loop> FindLoop(std::span<const Beat> beats, const WorkMeter& meter);

}  // namespace tracegraph
