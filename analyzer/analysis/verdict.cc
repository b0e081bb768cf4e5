#include "analyzer/analysis/verdict.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace tracegraph {
namespace {

constexpr double kUpperTail = (100 + kConfidencePercent) / 200.0;
constexpr double kPower = 0.8;
constexpr int64_t kMostValues = 1000;

double StudentQuantile(double freedom, double probability) {
  return boost::math::quantile(boost::math::students_t(freedom), probability);
}

double Count(const Sample& sample) { return static_cast<double>(sample.count); }

}  // namespace

Sample Sample::Of(std::span<const double> values) {
  Sample sample{.count = std::ssize(values)};
  for (const double value : values) sample.mean += value;
  if (sample.count > 0) sample.mean /= Count(sample);
  for (const double value : values) sample.variance += (value - sample.mean) * (value - sample.mean);
  if (sample.count > 1) sample.variance /= Count(sample) - 1;
  return sample;
}

Difference DifferenceOf(const Sample& baseline, const Sample& candidate) {
  const double estimate = candidate.mean - baseline.mean;
  const Sample& larger = baseline.count > candidate.count ? baseline : candidate;
  if (larger.count < 2) return {estimate};
  double variance = larger.variance * (1 + (1 / Count(larger)));
  double freedom = Count(larger) - 1;
  if (baseline.count > 1 && candidate.count > 1) {
    const double a = baseline.variance / Count(baseline);
    const double b = candidate.variance / Count(candidate);
    variance = a + b;
    if (variance > 0)
      freedom = variance * variance / ((a * a / (Count(baseline) - 1)) + (b * b / (Count(candidate) - 1)));
  }
  return {estimate, StudentQuantile(freedom, kUpperTail) * std::sqrt(variance)};
}

Verdict Judge(const Difference& difference, double tolerance) {
  if (!difference.half_width) return Verdict::kInconclusive;
  const double size = std::abs(difference.estimate);
  if (size > *difference.half_width && size > tolerance)
    return difference.estimate > 0 ? Verdict::kRegressed : Verdict::kImproved;
  return size + *difference.half_width <= tolerance ? Verdict::kEquivalent : Verdict::kInconclusive;
}

std::optional<int64_t> ValuesNeeded(const Sample& baseline, const Sample& candidate, double tolerance) {
  const double size = std::abs(candidate.mean - baseline.mean);
  const double room = size > tolerance ? size : tolerance - size;
  const double variance =
      (baseline.variance + candidate.variance) * (std::min(baseline.count, candidate.count) > 1 ? 1 : 2);
  for (int64_t count = 2; count <= kMostValues; ++count) {
    const auto freedom = static_cast<double>(2 * (count - 1));
    const double quantiles = StudentQuantile(freedom, kUpperTail) + StudentQuantile(freedom, kPower);
    if (quantiles * std::sqrt(variance / static_cast<double>(count)) <= room) return count;
  }
  return std::nullopt;
}

bool Alternates(std::span<const double> values) {
  constexpr int64_t kFewestValues = 8;  // Fewer values alternate by chance too often.
  constexpr double kLeastSpread = 0.2;  // Standard deviation over mean. Below this, the median is as good as the mean.
  // Correlation of neighbouring values: -1 if they alternate exactly, 0 for noise.
  constexpr double kAlternation = -0.6;
  const Sample sample = Sample::Of(values);
  if (sample.count < kFewestValues || std::sqrt(sample.variance) < kLeastSpread * sample.mean) return false;
  double covariance = 0;
  for (size_t i = 1; i < values.size(); ++i) covariance += (values[i] - sample.mean) * (values[i - 1] - sample.mean);
  return covariance / (Count(sample) - 1) < kAlternation * sample.variance;
}

}  // namespace tracegraph
