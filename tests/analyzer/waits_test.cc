// What waits for what. Each program shows one of CUDA's behaviours, and a kernel is then really halved in the
// simulator. The prediction is made from the first run's trace alone.
#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>
#include <random>

#include "tests/support/simulator.h"
#include "tests/support/timeline.h"

namespace tracegraph::test {
namespace {

using enum Statement::Kind;

constexpr Nanos kMilli = 1'000'000;
const Statement kLong{kLaunch, "long", 5 * kMilli};
const Statement kThenHost{kCompute, "", kMilli};

Program OneBlock(std::vector<Statement> statements) { return {.blocks = {{"work", false, std::move(statements)}}}; }

AnalysedTimeline OnlyStep(Trace trace) {
  return AnalysedTimeline(std::move(trace), {.mode = schema::Mode::kRange, .marker = "step"});
}

// `name` must matter, or a replay that ignores it would pass.
void ExpectPredicted(const Program& program, const std::string& name = "long") {
  Simulated before = Simulate(program);
  const auto truth = static_cast<double>(before.wall_ns - Simulate(program, {{name, 0.5}}).wall_ns);
  ASSERT_GT(truth, 0.1 * static_cast<double>(before.wall_ns));
  EXPECT_NEAR(OnlyStep(std::move(before.trace)).Replay({{name, 0.5}}, {})["gain_ns"].get<double>(), truth,
              0.01 * truth);
}

TEST(Waits, ASyncRecordWithTheWrongDeviceStillWaits) {
  Program program = OneBlock({kLong, {kStreamSync}, kThenHost});
  program.second_gpu = true;
  ExpectPredicted(program);
}

TEST(Waits, AClashOfAFewMicrosecondsDoesNotEraseAWait) {
  for (const char* sync : {"cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaEventSynchronize"}) {
    // The first kernel starts just 100 ns after its launch, so no shift of the clock settles the clash.
    const AnalysedTimeline analysis(
        std::string("0-3000000 step\n0-4000 launch tiny 100-900\n5000-9000 launch long 10000-2004000\n10000-2000000 ") +
        sync);
    EXPECT_NEAR(analysis.Predict({{"long", 0}}), 1'010'000, 15'000) << sync;
  }
}

TEST(Waits, DependentKernelsAreAChain) {
  const Program program =
      OneBlock({kLong, {kDependentLaunch, "second", 3 * kMilli}, {kDependentLaunch, "third", 2 * kMilli}});
  ExpectPredicted(program);
  ExpectPredicted(program, "second");
  EXPECT_EQ(OnlyStep(Simulate(program).trace).Rows("critical-path", {"cause"}).find("stream_gap"), std::string::npos);
}

TEST(Waits, AStreamSyncCoversAGraphsInternalStreams) {
  for (const int other_branch : {0, 2}) {  // With 2, the launching stream has no node at all.
    Program program{.blocks = {{"graph",
                                false,
                                {{kLaunch, "short", kMilli / 10, other_branch}, {kLaunch, "long", 5 * kMilli, 1}},
                                true},
                               {"read", false, {{kStreamSync}, kThenHost}}},
                    .graph_streams = true};
    ExpectPredicted(program);
    program.blocks[1].statements = {{kLaunch, "after", kMilli}};
    ExpectPredicted(program);
  }
}

TEST(Waits, APageableUploadWaitsForItsStream) {
  const Program program = OneBlock({kLong, {kStagedUpload, "", 100'000}, kThenHost, {kLaunch, "next", 100'000}});
  ExpectPredicted(program);
  EXPECT_EQ(OnlyStep(Simulate(program).trace).Rows("syncs", {"blocking"}), "1\n");
}

TEST(Waits, PollingIsWaiting) { ExpectPredicted(OneBlock({kLong, {kPoll}, kThenHost})); }

TEST(Waits, AFewQueriesInARowAreNoPolling) {
  const AnalysedTimeline analysis(R"(
    0-3000000 step
    0-4000 launch long 10000-1005000
    1000000-1002000 cudaEventQuery
    1003000-1004000 cudaEventQuery
    1006000-1007000 cudaEventQuery)");
  EXPECT_EQ(analysis.Predict({{"long", 0.5}}), 3'000'000);
}

TEST(Waits, TheDefaultStreamWaitsForBlockingStreamsOnly) {
  Program program = OneBlock({{kLaunch, "long", 5 * kMilli, 1},
                              {kLaunch, "aside", 4 * kMilli, 2},
                              {kRecord},
                              {kEventSync},
                              {kCompute, "", 4 * kMilli}});
  program.default_stream = true;
  ExpectPredicted(program);
  EXPECT_EQ(OnlyStep(Simulate(program).trace).Replay({{"aside", 0.5}}, {})["gain_ns"], 0);
}

TEST(Waits, AWatchdogIsNoHelper) {
  ExpectPredicted(
      {.blocks = {{"backward", true, {{kCompute, "", 4 * kMilli}, {kLaunch, "small", 1000}}}}, .watchdog = true},
      "backward");
}

TEST(Waits, AHelpersBlockedCallFollowsTheWaitThatBlockedIt) {
  Program program = OneBlock({kLong, {kBlockingCopy, "", 100'000}, kThenHost});
  program.prefetcher = true;
  ExpectPredicted(program);
}

TEST(Waits, APrefetchDoesNotLengthenTheStep) {
  Program program = OneBlock({kLong, {kBlockingCopy, "", 100'000}});
  program.prefetcher = true;
  Simulated simulated = Simulate(program);
  EXPECT_EQ(OnlyStep(std::move(simulated.trace)).Summary()["totals"]["wall_ns"], simulated.wall_ns);
}

TEST(Waits, ALaunchThatBlocksWaitsForItsKernel) {
  const AnalysedTimeline analysis("0-3000000 step\n0-2010000 launch long 5000-2005000");
  EXPECT_EQ(analysis.Predict({{"long", 0.5}}), 2'000'000);
}

TEST(Waits, RandomProgramsWithEveryBehaviour) {
  std::vector<double> errors;
  for (uint32_t seed = 0; seed < 300; ++seed) {
    Program program = RandomProgram(seed);
    program.backlog = 0;
    program.default_stream = seed % 2 == 0;
    program.second_gpu = seed % 3 == 0;
    program.watchdog = true;
    std::mt19937 random(seed);
    for (Block& block : program.blocks) {
      for (Statement& statement : block.statements) {
        if (statement.kind == kLaunch && !program.default_stream && random() % 3 == 0)
          statement.kind = kDependentLaunch;
        if (statement.kind == kBlockingCopy && random() % 2 == 0) statement.kind = kStagedUpload;
        if (statement.kind == kStreamSync && random() % 2 == 0) statement.kind = kPoll;
      }
    }
    const std::string kernel = "kernel_" + std::to_string(seed % 3);
    const auto truth = static_cast<double>(Simulate(program, {{kernel, 0.5}}).wall_ns);
    errors.push_back(std::abs(static_cast<double>(OnlyStep(Simulate(program).trace).Predict({{kernel, 0.5}})) - truth) /
                     truth);
  }
  std::ranges::sort(errors);
  std::cout << "prediction error with every behaviour: median " << 100 * errors[errors.size() / 2] << "%, worst "
            << 100 * errors.back() << "%\n";
  EXPECT_LT(errors[errors.size() / 2], 0.005);
  EXPECT_LT(errors.back(), 0.05);
}

}  // namespace

}  // namespace tracegraph::test
