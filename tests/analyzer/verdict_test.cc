#include "analyzer/analysis/verdict.h"

#include <gtest/gtest.h>

#include <cmath>
#include <iostream>
#include <random>
#include <vector>

namespace tracegraph {
namespace {

constexpr int kTrials = 4000;
constexpr int kUpdates = 20;
constexpr double kTolerance = 0.02;

// Noise is log-normal with a long right tail, at both levels. Its standard deviation is `noise`.
double Skewed(std::mt19937_64& random, double noise) {
  constexpr double kShape = 0.75;
  const double mean = std::exp(kShape * kShape / 2);
  const double deviation = mean * std::sqrt(std::exp(kShape * kShape) - 1);
  return noise * (std::lognormal_distribution<>(0, kShape)(random) - mean) / deviation;
}

Sample Runs(std::mt19937_64& random, int runs, double time, double noise) {
  std::vector<double> means;
  for (int run = 0; run < runs; ++run) {
    const double own = time * (1 + Skewed(random, noise));
    double sum = 0;
    for (int step = 0; step < kUpdates; ++step) sum += own * (1 + Skewed(random, noise));
    means.push_back(sum / kUpdates);
  }
  return Sample::Of(means);
}

// The share of trials that end in `regressed` or, between equal sides, in `improved` too.
double AlarmRate(int runs, double slowdown, double noise) {
  std::mt19937_64 random(static_cast<uint64_t>(runs));
  int alarms = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Sample baseline = Runs(random, runs, 1, noise);
    const Verdict verdict =
        Judge(DifferenceOf(baseline, Runs(random, runs, 1 + slowdown, noise)), kTolerance * baseline.mean);
    alarms += verdict == Verdict::kRegressed || (slowdown == 0 && verdict == Verdict::kImproved) ? 1 : 0;
  }
  return static_cast<double>(alarms) / kTrials;
}

TEST(Verdict, IdenticalSidesSeldomDiffer) {
  for (const double noise : {0.01, 0.03, 0.1}) {
    std::cout << "false alarms at " << 100 * noise << "% noise, with 2, 3, 5 and 10 runs:";
    for (const int runs : {2, 3, 5, 10}) {
      const double rate = AlarmRate(runs, 0, noise);
      std::cout << " " << 100 * rate << "%";
      EXPECT_LE(rate, 0.05) << runs;
    }
    std::cout << "\n";
  }
}

TEST(Verdict, AFivePercentSlowdownIsCaught) {
  const double rate = AlarmRate(5, 0.05, 0.01);
  std::cout << "a 5% slowdown under 1% noise, with 5 runs: caught " << 100 * rate << "%\n";
  EXPECT_GE(rate, 0.95);
}

// Both variances are 2.5, so the standard error is 1 with 8 degrees of freedom, for which tables give t = 2.306.
TEST(Verdict, WelchsIntervalByHand) {
  const Sample baseline = Sample::Of(std::vector<double>{1, 2, 3, 4, 5});
  const Difference difference = DifferenceOf(baseline, Sample::Of(std::vector<double>{4, 5, 6, 7, 8}));
  EXPECT_DOUBLE_EQ(difference.estimate, 3);
  EXPECT_NEAR(difference.half_width.value_or(0), 2.306, 0.001);
  // One value against five: t = 2.776 at 4 degrees, times the root of 2.5 * 1.2.
  EXPECT_NEAR(DifferenceOf(baseline, Sample::Of(std::vector<double>{9})).half_width.value_or(0), 4.809, 0.001);
}

TEST(Verdict, TheRules) {
  EXPECT_EQ(Judge({3, 2.9}, 2), Verdict::kRegressed);
  EXPECT_EQ(Judge({-3, 2.9}, 2), Verdict::kImproved);
  EXPECT_EQ(Judge({3, 3.1}, 2), Verdict::kInconclusive);
  EXPECT_EQ(Judge({1.5, 0.4}, 2), Verdict::kEquivalent);
  EXPECT_EQ(Judge({1.5, 0.6}, 2), Verdict::kInconclusive);
  EXPECT_EQ(Judge({50, std::nullopt}, 2), Verdict::kInconclusive);
}

// Power tables give 17 a side for an effect of one standard deviation, at 5% and 80%.
TEST(Verdict, RunsNeeded) { EXPECT_EQ(ValuesNeeded({3, 100, 25}, {3, 105, 25}, 2), 17); }

}  // namespace
}  // namespace tracegraph
