#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <random>

#include "tests/support/simulator.h"
#include "tests/support/timeline.h"

namespace tracegraph::test {
namespace {

constexpr uint32_t kPrograms = 400;

Analysis StepOf(Trace trace) { return Analysis(std::move(trace), {.mode = schema::Mode::kRange, .marker = "step"}); }

TEST(CriticalPath, FollowsTheLaunchWhileTheDeviceIsStarvedAndTheStreamAfter) {
  const Analysis analysis(R"(
    0-130 step
    0-100 load
    100-104 launch big 110-300
    104-108 launch next 302-400
    108-112 launch aside 118-150 stream=8)");
  EXPECT_EQ(analysis.Rows("critical-path", {"cause", "label", "critical_ns", "path_slack_ns"}),
            "device big in step 190 0\n"
            "host step/load 100 0\n"
            "device next in step 98 0\n"
            "launch_latency step 10 0\n"
            "stream_gap step 2 0\n"
            "device aside in step 0 250\n"
            "host step 0 270\n");
}

TEST(WhatIf, GainsDoNotAdd) {
  const Analysis analysis("0-10 step\n0-1 launch left 5-105\n1-2 launch right 6-96 stream=8");
  EXPECT_EQ(analysis.Predict({{"left", 0.5}}), 96);
  EXPECT_EQ(analysis.Predict({{"right", 0.5}}), 105);
  EXPECT_EQ(analysis.Predict({{"left", 0.5}, {"right", 0.5}}), 55);
}

TEST(WhatIf, NeverFallsBelowTheHostTimeThatRemains) {
  const Analysis analysis("orphan earlier 0-500 id=1\n0-80 step\n0-1 launch k 500-600",
                          {.mode = schema::Mode::kRange, .marker = "step"});
  EXPECT_EQ(analysis.Predict({{"k", 0.1}}), 80);
}

// An unedited replay matches by construction. So the program itself is changed and run again, and the prediction is
// made from the first run's trace alone.
TEST(WhatIf, PredictsWhatTheSimulatorDoesAfterARealChange) {
  constexpr std::array kFactors = {0.0, 0.25, 0.5, 2.0};
  std::vector<double> errors;
  for (uint32_t seed = 0; seed < kPrograms; ++seed) {
    const Program program = RandomProgram(seed);
    const Scale scale{(seed % 2 == 0 ? "block_" : "kernel_") + std::to_string(seed % 3),
                      kFactors[seed / 2 % kFactors.size()]};
    Simulated before = Simulate(program);
    const Simulated after = Simulate(program, {{scale.text, scale.factor}});
    // Under a backlog one step's window can be shorter than its host time, which a run of such steps cannot be.
    const Nanos host_alone = Simulate({0, program.blocks}, {{scale.text, scale.factor}}).host_ns;
    const auto truth = static_cast<double>(std::max(after.wall_ns, std::min(host_alone, before.wall_ns)));
    errors.push_back(std::abs(static_cast<double>(StepOf(std::move(before.trace)).Predict({scale})) - truth) / truth);
  }
  std::ranges::sort(errors);
  std::cout << "prediction error: median " << 100 * errors[errors.size() / 2] << "%, worst " << 100 * errors.back()
            << "%\n";
  EXPECT_LT(errors[errors.size() / 2], 0.01);
  EXPECT_LT(errors.back(), 0.05);
}

TEST(Properties, ThePathTilesTheWindowNoSpeedUpSlowsAndOrderDoesNotMatter) {
  for (uint32_t seed = 0; seed < 60; ++seed) {
    const Program program = RandomProgram(seed);
    Simulated run = Simulate(program);
    const Analysis analysis = StepOf(std::move(run.trace));
    Nanos total = 0;
    const Json path = analysis.Query("critical-path");
    for (const Json& row : path["rows"]) total += row["critical_ns"].get<Nanos>();
    EXPECT_EQ(total, run.wall_ns) << seed;
    for (const char* text : {"block_1", "kernel_2", "step"})
      EXPECT_LE(analysis.Predict({{text, 0.7}}), run.wall_ns) << seed;

    Trace shuffled = Simulate(program).trace;
    std::mt19937 random(seed);
    std::ranges::shuffle(shuffled.spans, random);
    std::ranges::shuffle(shuffled.calls, random);
    std::ranges::shuffle(shuffled.ops, random);
    std::ranges::shuffle(shuffled.syncs, random);
    std::ranges::shuffle(shuffled.event_records, random);
    EXPECT_EQ(StepOf(std::move(shuffled)).Query("critical-path"), path) << seed;
  }
}

}  // namespace
}  // namespace tracegraph::test
