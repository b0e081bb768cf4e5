// Helpers for the warnings about one rank's step times.
#pragma once

#include <optional>

#include "analyzer/analysis/step_times.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {

inline constexpr int64_t kFewestToCompare = 3;  // Fewer steps have no typical time.
inline constexpr double kFewExceptions = 0.1;   // "Nearly every step" allows this share of exceptions, for noise.

// The mean ComparableTime of the chosen steps.
Nanos MeanChosenTime(const RankProfile& rank);

// The step time that the run settles at, if every step up to the chosen one is clearly slower than the later half of
// the steps after it, and the run's own steps start later.
std::optional<Nanos> SettlesAt(const RankInput& c);

}  // namespace tracegraph
