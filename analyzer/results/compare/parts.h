// The three parts of a comparison. Each gives fields of its document.
#pragma once

#include <cmath>

#include "analyzer/results/compare/compare.h"

namespace tracegraph {

// Whether: the verdict, its interval, both sides' times, and warnings about them.
Json JudgeTimes(const Side& baseline, const Side& candidate, double tolerance_percent);

// Where: contributions, causes, kernels, totals, gradients and findings.
Json Explain(const Side& baseline, const Side& candidate, const Paths& paths, const Json& delta_ns, size_t limit);

// Whether they can be compared: `differences`, and the `reasons` why not.
Json Comparability(const Side& baseline, const Side& candidate, const Paths& paths, size_t limit);

inline int64_t Whole(double value) { return std::llround(std::clamp(value, -0x1p61, 0x1p61)); }
inline double Hundredths(double value) { return (std::round(100 * value) / 100) + 0.0; }  // Never -0.

}  // namespace tracegraph
