// One step of the program, as the library has counted it.
#pragma once

#include <cstdint>

#include "inject/capture/clock.h"
#include "schema/step_work.h"
#include "schema/vocabulary.h"

namespace tracegraph::inject {

struct StepTimes {
  int64_t length() const { return host.end - host.start; }

  int64_t number = 0;
  Interval host;
  uint32_t tid = 0;
  uint32_t start_correlation = 0;
  uint32_t end_correlation = 0;
  schema::StepState state = schema::StepState::kClean;
  schema::StepWork work = {};
};

}  // namespace tracegraph::inject
