// A wish for a capture after the one that the options name: a snap, a slow step that is due, or the step after a NaN.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "schema/snap.h"

namespace tracegraph::inject {

struct Order {
  enum class Cause : uint8_t { kSnap, kNan, kSlowStep };  // Of two that are due, the first is taken.

  Cause cause{};
  std::string folder;                 // Under the run's. Except for a snap, the last step's number is added.
  std::optional<int64_t> first_step;  // Without one, the earliest that is possible.
  int64_t steps = 1;
  std::atomic<int64_t> duration_ns{0};  // If above 0, this much time is captured instead, from now on.
  std::atomic<schema::SnapState> state{schema::SnapState::kWaiting};
};

}  // namespace tracegraph::inject
