#include <gmock/gmock.h>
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

AnalysedTimeline StepOf(Trace trace) {
  return AnalysedTimeline(std::move(trace), {.mode = schema::Mode::kRange, .marker = "step"});
}

TEST(CriticalPath, FollowsTheLaunchWhileTheDeviceIsStarvedAndTheStreamAfter) {
  const AnalysedTimeline analysis(R"(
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

constexpr const char* kStarvedThenDrained = R"(
    0-400 step
    0-100 load
    100-104 launch first 110-200
    104-108 launch second 202-250
    110-260 read
    110-255 cudaDeviceSynchronize
    300-304 launch third 310-380)";

TEST(Idle, EveryStretchHasAnOwner) {
  EXPECT_EQ(AnalysedTimeline(kStarvedThenDrained).Rows("idle", {"cause", "label", "idle_ns"}),
            "host step/load 100\n"
            "host step 60\n"
            "launch_latency step 20\n"
            "host step/read 5\n"
            "sync_latency cudaDeviceSynchronize in step/read 5\n"
            "stream_gap step 2\n");
}

TEST(Idle, WaitingForAnotherDeviceIsADependency) {
  const AnalysedTimeline analysis("0-9 step\n0-2 launch a 3-100000\n2-4 launch b 100005-100100 device=1 stream=9");
  EXPECT_THAT(analysis.Rows("idle", {"device", "cause", "label", "idle_ns"}),
              testing::StartsWith("1 dependency a in step 99997\n"));
}

TEST(Syncs, CountTheWaitAndTheIdleTimeAfterIt) {
  EXPECT_EQ(
      AnalysedTimeline(kStarvedThenDrained).Rows("syncs", {"path", "count", "total_ns", "waited_ns", "idle_after_ns"}),
      "step/read 1 145 140 60\n");
}

TEST(Launches, AreStarvedWhenNothingElseHeldTheirWorkUp) {
  EXPECT_EQ(AnalysedTimeline(kStarvedThenDrained)
                .Rows("launches", {"path", "count", "starved", "call_ns", "device_ns", "max_queued_ns"}),
            "step 3 2 12 208 94\n");
}

TEST(Edges, JoinCallsOfOneNameFromOneNameWhereverTheyAre) {
  const AnalysedTimeline analysis("0-100 a\n0-30 layer\n0-10 mm\n50-100 b\n50-90 layer\n50-80 mm");
  EXPECT_EQ(analysis.Rows("edges", {"caller", "callee", "count", "min_ns", "avg_ns", "max_ns"}),
            "null a 1 100 100 100\na b 1 50 50 50\nb layer 1 40 40 40\nlayer mm 2 10 20 30\na layer 1 30 30 30\n");
}

TEST(WhatIf, GainsDoNotAdd) {
  const AnalysedTimeline analysis("0-10 step\n0-1 launch left 5-105\n1-2 launch right 6-96 stream=8");
  EXPECT_EQ(analysis.Predict({{"left", 0.5}}), 96);
  EXPECT_EQ(analysis.Predict({{"right", 0.5}}), 105);
  EXPECT_EQ(analysis.Predict({{"left", 0.5}, {"right", 0.5}}), 55);
}

TEST(WhatIf, NeverFallsBelowTheHostTimeThatRemains) {
  const AnalysedTimeline analysis("orphan earlier 0-500 id=1\n0-80 step\n0-1 launch k 500-600",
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
    const Scaling scale{(seed % 2 == 0 ? "block_" : "kernel_") + std::to_string(seed % 3),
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

TEST(WhatIf, ALaunchThatWaitsForRoomInTheQueueIsNotHostWork) {
  Program program{.blocks = {{"work", false, std::vector(600, Statement{Statement::kLaunch, "gemm", 100'000})}},
                  .queue_room = 200};
  EXPECT_NEAR(StepOf(Simulate(program).trace).Predict({{"gemm", 0.5}}), Simulate(program, {{"gemm", 0.5}}).wall_ns,
              100'000);
}

TEST(WhatIf, AWaitThatTheTraceDoesNotNameIsInferredFromItsTimes) {
  using enum Statement::Kind;
  const Program program{.blocks = {{"work",
                                    false,
                                    {{kLaunch, "first", 900'000, 1},
                                     {.kind = kRecord, .stream = 1},
                                     {kStreamWait},
                                     {kLaunch, "second", 100'000}}}},
                        .names_waits = false};
  EXPECT_NEAR(StepOf(Simulate(program).trace).Predict({{"first", 0.5}}), Simulate(program, {{"first", 0.5}}).wall_ns,
              1000);
}

TEST(Properties, IdleTimeIsAllOwnedAndNoFixSlowsOrGainsMoreThanItsCeiling) {
  for (uint32_t seed = 0; seed < 60; ++seed) {
    const AnalysedTimeline analysis = StepOf(Simulate(RandomProgram(seed)).trace);
    const Json summary = analysis.Summary();
    const Json idle = analysis.Query("idle");
    Nanos total = 0;
    for (const Json& row : idle["rows"]) total += row["idle_ns"].get<Nanos>();
    EXPECT_EQ(total, summary["devices"][0]["idle_ns"]) << seed;

    std::vector<std::string> fixes;
    Nanos together = 0;
    for (const Json& finding : summary["findings"]) {
      if (finding["gain_ns"].is_null()) continue;
      const auto gain = finding["gain_ns"].get<Nanos>();
      EXPECT_GE(gain, 0) << seed;
      EXPECT_TRUE(finding["ceiling_ns"].is_null() || finding["ceiling_ns"] >= gain) << seed;
      fixes.push_back(finding["id"]);
      const Nanos more = analysis.Replay({}, fixes)["gain_ns"].get<Nanos>();
      EXPECT_GE(more, std::max(std::exchange(together, more), gain)) << seed;
    }
  }
}

TEST(Properties, ThePathTilesTheWindowNoSpeedUpSlowsAndOrderDoesNotMatter) {
  for (uint32_t seed = 0; seed < 60; ++seed) {
    const Program program = RandomProgram(seed);
    Simulated run = Simulate(program);
    const AnalysedTimeline analysis = StepOf(std::move(run.trace));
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
    EXPECT_EQ(StepOf(std::move(shuffled)).Packet(), analysis.Packet()) << seed;
  }
}

}  // namespace
}  // namespace tracegraph::test
