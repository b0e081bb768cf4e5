// Whether two sets of times differ by more than their noise. It is judged on raw means, since the mean sets throughput.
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
  double variance = 0;  // Of one value; 0 with fewer than two.
};

// Candidate minus baseline.
struct Difference {
  double estimate = 0;
  std::optional<double> half_width;  // None with one value a side.
};

// Welch's interval. A side with one value is taken to be as noisy as the other, which gives a prediction interval.
Difference DifferenceOf(const Sample& baseline, const Sample& candidate);

// A change must be both beyond doubt and, by its estimate, beyond `tolerance`, which is in the samples' unit.
Verdict Judge(const Difference& difference, double tolerance);

// How many values a side would give a verdict four times in five, if the estimates are right. None past a thousand.
std::optional<int64_t> ValuesNeeded(const Sample& baseline, const Sample& candidate, double tolerance);

// Whether short and long values take turns.
bool Alternates(std::span<const double> values);

}  // namespace tracegraph
