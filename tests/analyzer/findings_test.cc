// Each finding has a program where it fires and a near miss where it does not. Its gain is checked by making the change
// that it advises in the simulator, and running the program again.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/simulator.h"
#include "tests/support/timeline.h"

namespace tracegraph::test {
namespace {

using enum Statement::Kind;
using Statements = std::vector<Statement>;
using testing::HasSubstr;

constexpr Nanos kUs = 1000;
constexpr Nanos kMs = 1'000'000;

Statement Host(Nanos time) { return {kCompute, "", time}; }
Statement Kernel(const std::string& name, Nanos time, int stream = 0) { return {kLaunch, name, time, stream}; }

Statements Repeat(int times, const Statements& statements) {
  Statements all;
  while (times-- > 0) all.insert(all.end(), statements.begin(), statements.end());
  return all;
}

Program Of(std::initializer_list<std::pair<const char*, Statements>> blocks) {
  Program program;
  for (const auto& [name, statements] : blocks) program.blocks.push_back({name, false, statements});
  return program;
}

AnalysedTimeline Analyse(const Program& program, schema::Mode mode = schema::Mode::kRange) {
  return AnalysedTimeline(Simulate(program).trace, {.mode = mode, .marker = "step"});
}

bool Fires(const Program& program, std::string_view code) { return !Analyse(program).Finding(code).is_null(); }

Json ExpectGain(const Program& before, std::string_view code, const Program& after) {
  const AnalysedTimeline analysis = Analyse(before);
  Json finding = analysis.Finding(code);
  if (finding.is_null()) {
    ADD_FAILURE() << "no " << code << " in " << analysis.Rows("findings", {"message"});
    return Json::object();
  }
  const auto truth = static_cast<double>(Simulate(before).wall_ns - Simulate(after).wall_ns);
  EXPECT_NEAR(finding["gain_ns"].get<double>(), truth, 0.02 * truth);
  EXPECT_EQ(analysis.Replay({}, {finding["id"]})["gain_ns"], finding["gain_ns"]);
  return finding;
}

TEST(HostStall, ASpanThatLaunchesNothingStarvesTheGpu) {
  const auto with_load = [](Nanos time) {
    return Of({{"load", {Host(time)}}, {"model", Repeat(20, {Kernel("gemm", 200 * kUs)})}});
  };
  EXPECT_EQ(ExpectGain(with_load(9 * kMs), "host_stall", with_load(0))["path"], "step/load");
  EXPECT_FALSE(
      Fires(Of({{"model", Repeat(60, {Kernel("gemm", 200 * kUs)})}, {"load", {Host(9 * kMs)}}}), "host_stall"));
}

TEST(HostStall, OneLongGapAmongLaunchesIsAStallAndTheLaunchFixLeavesItAlone) {
  const auto with_gap = [](Nanos time) {
    Statements statements = Repeat(40, {Host(50 * kUs), Kernel("add", 5 * kUs)});
    statements.insert(statements.begin() + 40, Host(time));
    return Of({{"model", statements}});
  };
  ExpectGain(with_gap(5 * kMs), "host_stall", with_gap(0));
  EXPECT_GT(Analyse(with_gap(5 * kMs)).Replay({}, {"launch_bound"})["predicted_ns"], 5 * kMs);
  EXPECT_LT(Analyse(with_gap(5 * kMs)).Replay({}, {"launch_bound", "host_stall"})["predicted_ns"], 300 * kUs);
  EXPECT_FALSE(Fires(with_gap(300 * kUs), "host_stall"));
}

TEST(LaunchBound, ManyStarvedLaunchesGainWhatAGraphDoes) {
  Program eager = Of({{"model", Repeat(100, {Host(30 * kUs), Kernel("gemm", 10 * kUs)})}});
  Program graph = eager;
  graph.blocks[0].as_graph = true;
  EXPECT_TRUE(ExpectGain(eager, "launch_bound", graph)["evidence"]["sequence_repeats"].is_null());
  EXPECT_FALSE(Fires(graph, "launch_bound"));
  EXPECT_FALSE(Fires(Of({{"model", Repeat(100, {Host(30 * kUs), Kernel("gemm", 40 * kUs)})}}), "launch_bound"));
}

TEST(LaunchBound, SaysWhetherTheSequenceRepeats) {
  Program program = Of({{"model", Repeat(30, {Host(30 * kUs), Kernel("gemm", 10 * kUs)})}});
  program.steps = 4;
  EXPECT_THAT(Analyse(program).Finding("launch_bound")["advice"].get<std::string>(), HasSubstr("graph would serve"));
  Trace varying = Simulate(program).trace;
  for (const OpId id : varying.ops.ids()) varying.ops[id].grid[0] = static_cast<int32_t>(id.index());
  EXPECT_EQ(AnalysedTimeline(std::move(varying), {.mode = schema::Mode::kRange, .marker = "step"})
                .Finding("launch_bound")["evidence"]["sequence_repeats"],
            false);
}

TEST(SyncDrain, TheHostCouldHaveWorkedMeanwhile) {
  const auto with = [](const Statements& wait, Nanos after) {
    return Of({{"a", {Kernel("gemm", 5 * kMs)}}, {"read", wait}, {"b", {Host(after), Kernel("gemm", 5 * kMs)}}});
  };
  EXPECT_EQ(ExpectGain(with({{kStreamSync}}, 2 * kMs), "sync_drain", with({}, 2 * kMs))["path"], "step/read");
  EXPECT_FALSE(Fires(with({{kStreamSync}}, 20 * kUs), "sync_drain"));
}

TEST(SyncDrain, ManySmallOnesAreOneFinding) {
  Program waiting;
  Program free_running;
  for (int i = 0; i < 200; ++i) {
    waiting.blocks.push_back(
        {"layer_" + std::to_string(i), false, {Host(20 * kUs), Kernel("gemm", 100 * kUs), {kDeviceSync}}});
    free_running.blocks.push_back(waiting.blocks.back());
    free_running.blocks.back().statements.pop_back();
  }
  EXPECT_EQ(ExpectGain(waiting, "sync_drain", free_running)["evidence"]["count"], 200);
}

TEST(PageableCopies, TheWaitAfterTheCopyIsTheSameCause) {
  const auto with = [](const Statements& copy) {
    return Of({{"a", {Kernel("gemm", 3 * kMs)}}, {"upload", copy}, {"b", {Host(kMs), Kernel("gemm", 3 * kMs)}}});
  };
  const Program pageable = with({{kPageableCopy, "", 2 * kMs}, {kStreamSync}});
  ExpectGain(pageable, "pageable_copies", with({{kPinnedCopy, "", kMs}}));
  EXPECT_FALSE(Fires(pageable, "sync_drain"));
  EXPECT_FALSE(Fires(with({{kPinnedCopy, "", 2 * kMs}}), "pageable_copies"));
}

TEST(AllocationCalls, AFreeWaitsForTheDeviceToo) {
  const auto with = [](const Statements& before, const Statements& after) {
    return Of(
        {{"take", before}, {"a", {Kernel("gemm", 3 * kMs)}}, {"give", after}, {"b", {Host(kMs), Kernel("gemm", kMs)}}});
  };
  const Program allocating = with({{kMalloc, "", 2 * kMs}}, {{kFree}});
  ExpectGain(allocating, "allocation_calls", with({}, {}));
  EXPECT_NE(Analyse(allocating).Finding("host_stall")["path"], "step/take");
  EXPECT_FALSE(Fires(with({}, {{kMalloc, "", kMs}}), "allocation_calls"));
}

TEST(ModuleLoading, InACallOfItsOwnOrInsideALaunch) {
  const Statement load{kModuleLoad, "", 4 * kMs};
  const Statement gemm = Kernel("gemm", 5 * kMs);
  ExpectGain(Of({{"a", {load, gemm}}}), "module_loading", Of({{"a", {gemm}}}));
  EXPECT_FALSE(Fires(Of({{"a", {gemm, load, gemm}}}), "module_loading"));

  Trace lazy = Timeline("0-1000 step\n0-810 launch k 815-1000");
  lazy.overheads.push_back({{5, 805}, schema::OverheadType::kLazyFunctionLoading, lazy.ThreadOf(1)});
  EXPECT_EQ(AnalysedTimeline(std::move(lazy)).Finding("module_loading")["gain_ns"], 800);
}

TEST(FusableChains, ThreeSmallKernelsInARowOrTwoLargeOnes) {
  const Statement gemm = Kernel("gemm", 100 * kUs);
  const Statement small = Kernel("vectorized_elementwise_kernel", 20 * kUs);
  const Statement large = Kernel("vectorized_elementwise_kernel", 90 * kUs);
  for (const auto& [chain, fused] : {std::pair<Statements, Statements>({gemm, small, small, small}, {gemm, small}),
                                     {{gemm, large, large}, {gemm, large}}}) {
    const Program before = Of({{"a", Repeat(9, chain)}});
    const Json finding = Analyse(before).Finding("fusable_chains");
    const Nanos truth = Simulate(before).wall_ns - Simulate(Of({{"a", Repeat(9, fused)}})).wall_ns;
    EXPECT_LT(finding["gain_low_ns"], truth);
    EXPECT_GT(finding["gain_high_ns"], truth);
    EXPECT_EQ(finding["evidence"]["chains"], 9);
  }
  for (const Statements& miss : {Statements{gemm, small, small}, {small, small, {kStreamSync}}})
    EXPECT_FALSE(Fires(Of({{"a", Repeat(9, miss)}}), "fusable_chains"));
}

TEST(ExposedCommunication, OnlyWhatComputeDoesNotHide) {
  const auto with = [](Nanos time) {
    return Of({{"a",
                {Kernel("ncclAllReduce", time, 1),
                 Kernel("gemm", 4 * kMs),
                 {.kind = kRecord, .stream = 1},
                 {kStreamWait},
                 Kernel("adam", kMs)}}});
  };
  ExpectGain(with(7 * kMs), "exposed_communication", with(kMs));
  EXPECT_FALSE(Fires(with(3 * kMs), "exposed_communication"));
}

TEST(DominantKernel, TwiceAsFastWithTheCeilingBeside) {
  const auto with = [](Nanos time) {
    return Of({{"a", {Kernel("attention", time), Kernel("norm", kMs), Kernel("aside", 3 * kMs, 1)}}});
  };
  const Json finding = ExpectGain(with(8 * kMs), "dominant_kernel", with(4 * kMs));
  EXPECT_NEAR(finding["ceiling_ns"].get<double>(),
              static_cast<double>(Simulate(with(8 * kMs)).wall_ns - Simulate(with(0)).wall_ns), 10 * kUs);
  EXPECT_THAT(Analyse(with(8 * kMs)).Rows("findings", {"message"}), testing::Not(HasSubstr("aside")));
}

TEST(DominantCopy, OnThePathAndNotBesideIt) {
  const auto with = [](Nanos time, int stream) {
    return Of({{"a", {{kPinnedCopy, "", time, stream}, Kernel("gemm", 5 * kMs)}}});
  };
  ExpectGain(with(4 * kMs, 0), "dominant_copy", with(2 * kMs, 0));
  EXPECT_FALSE(Fires(with(4 * kMs, 1), "dominant_copy"));
}

TEST(DominantSpan, WithoutAGpu) {
  const auto with = [](Nanos time) {
    return Of({{"solve", {Host(time)}}, {"log", {Host(100 * kUs)}}, {"solve", {Host(time)}}});
  };
  EXPECT_EQ(ExpectGain(with(4 * kMs), "dominant_span", with(2 * kMs))["path"], "step/solve");
  EXPECT_EQ(Analyse(with(4 * kMs)).Query("findings")["total"], 1);
}

TEST(BetweenSteps, OutsideTheWindowOrInsideItByTheSelection) {
  Program program = Of({{"a", {Kernel("gemm", 5 * kMs), {kDeviceSync}}}});
  program.steps = 6;
  const Nanos back_to_back = Simulate(program).wall_ns;
  program.pause = 3 * kMs;
  for (const schema::Mode mode : {schema::Mode::kRange, schema::Mode::kBetween}) {
    const AnalysedTimeline analysis = Analyse(program, mode);
    EXPECT_EQ(analysis.Finding("between_updates")["gain_ns"], (Simulate(program).wall_ns - back_to_back) / 5);
    EXPECT_EQ(analysis.Replay({}, {"between_updates"})["predicted_ns"], back_to_back / 6);
  }
  program.blocks[0].statements.pop_back();  // Now the GPU works through the pause.
  EXPECT_FALSE(Fires(program, "between_updates"));
}

TEST(Findings, NoFixMakesKernelsOverlapThatDidNot) {
  const Program program =
      Of({{"a",
           Repeat(20, {Kernel("left", kMs), {kDeviceSync}, Host(100 * kUs), Kernel("right", kMs, 1), {kDeviceSync}})}});
  EXPECT_EQ(Analyse(program).Replay({}, {"sync_drain"})["predicted_ns"], 40 * kMs);
}

TEST(Findings, AreNoStrongerThanTheirEvidence) {
  Program program = Of({{"a", {Kernel("gemm", 5 * kMs), {kStreamSync}, Host(2 * kMs), Kernel("gemm", 5 * kMs)}}});
  EXPECT_EQ(Analyse(program).Finding("sync_drain")["coverage"], "complete");
  program.names_waits = false;
  EXPECT_EQ(Analyse(program).Finding("sync_drain")["limited_by"], Json::array({"waits"}));

  Trace no_calls = Simulate(program).trace;
  no_calls.calls.clear();
  EXPECT_EQ(AnalysedTimeline(std::move(no_calls)).Rows("findings", {"code", "gain_ns"}),
            "dominant_kernel null\nhost_stall null\n");
}

// Steps of these lengths. With `dump`, only the chosen one was recorded.
AnalysedTimeline Steps(const std::vector<Nanos>& lengths, int64_t chosen, bool dump = false) {
  Trace trace;
  const ThreadId thread = trace.ThreadOf(1);
  if (dump) trace.capture = CaptureLog{.mode = schema::Mode::kRange, .marker = "step"};
  Nanos now = 0;
  int64_t number = 0;
  for (const Nanos length : lengths) {
    const Interval time{now, now += length};
    const bool recorded = ++number == chosen;
    if (recorded || !dump) trace.spans.Add({.time = time, .name = trace.names.Intern("step"), .thread = thread});
    if (!dump) continue;
    trace.capture->steps.push_back(
        {number, recorded ? schema::StepState::kCaptured : schema::StepState::kClean, time, thread});
    if (recorded) trace.capture->recorded = time;
  }
  if (dump) return AnalysedTimeline(std::move(trace), {});
  return AnalysedTimeline(std::move(trace), {.mode = schema::Mode::kRange, .marker = "step", .step = chosen});
}

std::string Warnings(const AnalysedTimeline& analysis) {
  std::string codes;
  const Json findings = analysis.Query("findings");
  for (const Json& row : findings["rows"]) codes += row["category"] == "warning" ? row["code"].get<std::string>() : "";
  return codes;
}

TEST(Warnings, WarmUpIsWhenAllSoFarAreSlowerThanTheLaterOnes) {
  for (const bool dump : {false, true}) {
    EXPECT_EQ(Warnings(Steps({900, 400, 200, 101, 99, 100, 102, 100}, 3, dump)), "warm_up");
    EXPECT_EQ(Warnings(Steps({105, 104, 104, 101, 99, 100, 102, 100}, 3, dump)), "");
  }
}

TEST(Warnings, AStepFarFromTheMeanIsUnrepresentative) {
  EXPECT_EQ(Warnings(Steps({100, 100, 100, 400, 100, 100, 400, 100}, 3)), "unrepresentative_update");
  EXPECT_EQ(Warnings(Steps({100, 100, 100, 130, 100, 100, 130, 100}, 3)), "");
}

TEST(Warnings, TheCaptureDistortsIfItsStepIsSlowerThanTheCleanOnesEverAre) {
  EXPECT_EQ(Warnings(Steps({100, 100, 140, 101, 99, 100, 102, 100}, 3, true)), "capture_distortion");
  EXPECT_EQ(Warnings(Steps({100, 100, 120, 125, 99, 100, 124, 100}, 3, true)), "");
  for (const Nanos flush : {200, 20}) {
    Trace trace = Timeline("0-1000 step");
    trace.overheads.push_back({{0, flush}, schema::OverheadType::kBufferFlush});
    EXPECT_EQ(Warnings(AnalysedTimeline(std::move(trace))), flush == 200 ? "capture_distortion" : "");
  }
}

TEST(Warnings, AFlushOnAThreadThatLaunchesNothingCostsTheProgramNothing) {
  for (const bool own_thread : {true, false}) {
    Trace trace = Timeline("0-1000 step\n0-10 launch k 20-900");
    const ThreadId thread = own_thread ? trace.ThreadOf(999) : trace.calls.front().thread;
    trace.overheads.push_back({.time = {100, 500}, .type = schema::OverheadType::kBufferFlush, .thread = thread});
    EXPECT_EQ(Warnings(AnalysedTimeline(std::move(trace))), own_thread ? "" : "capture_distortion");
  }
}

TEST(Warnings, BusyThreadsCountAndIdleOnesDoNot) {
  for (const double busy : {7.5, 1.9}) {
    Trace trace = Timeline("0-1000 step");
    trace.provenance = {.cores = 2, .threads = 64, .busy_threads = busy};
    EXPECT_EQ(Warnings(AnalysedTimeline(std::move(trace))), busy > 2 ? "oversubscribed" : "");
  }
}

}  // namespace
}  // namespace tracegraph::test
