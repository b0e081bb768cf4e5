// Whether two sets of times differ by more than their noise. The test uses raw means, since the mean sets throughput.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "schema/enum_names.h"

namespace tracegraph {

enum class Verdict : uint8_t { kRegressed, kImproved, kEquivalent, kInconclusive, kIncomparable };
constexpr auto EnumNames(Verdict /*tag*/) {
  return schema::Names("regressed", "improved", "equivalent", "inconclusive", "incomparable");
}

inline constexpr int64_t kConfidencePercent = 95;

struct Sample {
  static Sample Of(std::span<const double> values);

  int64_t count = 0;
  double mean = 0;
  double variance = 0;  // The sample variance, or 0 with fewer than two values.
};

// Candidate minus baseline.
struct Difference {
  double estimate = 0;
  std::optional<double> half_width;  // Of the confidence interval. None if both sides have only one value.
};

// Welch's interval. A side with one value is taken to be as noisy as the other, which gives a prediction interval.
Difference DifferenceOf(const Sample& baseline, const Sample& candidate);

// A change must be statistically significant, and its estimate must exceed `tolerance`, which is in the samples' unit.
Verdict Judge(const Difference& difference, double tolerance);

// How many values on each side would give a verdict 80% of the time, if the estimates are right. Nullopt above 1,000.
std::optional<int64_t> ValuesNeeded(const Sample& baseline, const Sample& candidate, double tolerance);

// Whether short and long values take turns.
bool Alternates(std::span<const double> values);

}  // namespace tracegraph
