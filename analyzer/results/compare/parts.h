// The parts of a comparison, in the order in which they are worked out.
#pragma once

#include <cmath>

#include "analyzer/results/compare/compare.h"

namespace tracegraph {

// The verdict, its interval, both sides' times, and warnings about them.
Comparison JudgeTimes(const Side& baseline, const Side& candidate, double tolerance_percent);

// The settings that differ, and the reasons why the sides cannot be compared.
void AddComparability(const Side& baseline, const Side& candidate, const Paths& paths, const CompareOptions& options,
                      Comparison& comparison);

// Splits the change in the critical path among causes and span paths, exactly.
void AddContributions(const Side& baseline, const Side& candidate, const Paths& paths, size_t limit,
                      Comparison& comparison);

// What changed in the totals, the kernels, the gradients and the findings.
void AddChanges(const Side& baseline, const Side& candidate, size_t limit, Comparison& comparison);

// The faults that a run of the candidate has, and no run of the baseline has as badly.
std::vector<NewFault> NewFaults(const Side& baseline, const Side& candidate);

inline int64_t Whole(double value) { return std::llround(std::clamp(value, -0x1p61, 0x1p61)); }
inline double Hundredths(double value) { return (std::round(100 * value) / 100) + 0.0; }  // Adding 0.0 turns -0 into 0.

}  // namespace tracegraph
