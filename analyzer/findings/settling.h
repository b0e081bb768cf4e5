// What the warnings about one rank's step times share.
#pragma once

#include <optional>

#include "analyzer/analysis/step_times.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {

inline constexpr int64_t kFewestToCompare = 3;  // Fewer steps have no typical time.
inline constexpr double kFewExceptions = 0.1;   // "Nearly every step" allows this share of others, for noise.

// The mean of the chosen steps, in the measure that all the rank's steps have.
Nanos MeanChosenTime(const RankProfile& rank);

// The time that the steps settle at, if every one up to the chosen is clearly slower than those of the later half.
std::optional<Nanos> SettlesAt(const RankProfile& rank);

}  // namespace tracegraph
