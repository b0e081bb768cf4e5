#include <gtest/gtest.h>

#include <random>

#include "analyzer/link/span_tree.h"
#include "analyzer/render/summary_text.h"
#include "analyzer/render/text.h"
#include "analyzer/results/json_text.h"
#include "tests/support/timeline.h"

namespace tracegraph::test {
namespace {

using schema::Mode;

TEST(Attribution, GoesByTheLaunchAndNotByOverlap) {
  const AnalysedTimeline analysis(R"(
    0-10 forward
    2-4 launch gemm 12-18
    10-20 backward
    22-23 launch stray 24-25)");
  EXPECT_EQ(analysis.Rows("tree", {"path", "kernel_ns"}), "forward 6\nbackward 0\n[no span] 1\n");
}

TEST(Attribution, GraftsHelpersButNotThreadsWithStepsOfTheirOwn) {
  const AnalysedTimeline analysis(R"(
    0-100 step
    10-50 backward
    120-200 step
    thread autograd
    20-30 MmBackward
    21-22 launch gemm 23-28
    105-110 between ranges
    thread rival
    15-90 step)",
                                  {.mode = Mode::kBetween, .marker = "step", .step = 1});
  EXPECT_EQ(analysis.Rows("spans", {"path", "self_ns", "kernels", "inferred"}),
            "step 60 1 false\n"
            "[rival]/step 75 0 false\n"
            "step/backward 30 1 false\n"
            "step/backward/MmBackward 10 1 true\n"
            "[autograd]/between ranges 5 0 false\n");
}

TEST(Attribution, FindsTheInnermostSpanOfADeepStackAmongRangesThatEndElsewhere) {
  Trace trace;
  const ThreadId thread = trace.threads.Add({});
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<SpanId> open;
  Nanos now = 0;
  for (int event = 0; event < 3000 || !open.empty(); ++event, now += 2) {
    if (event >= 3000 || (!open.empty() && random() % 3 == 0)) {
      trace.spans[open.back()].time.end = now;
      open.pop_back();
    } else if (random() % 4 == 0) {
      trace.spans.Add({.time = {now, now + 500}, .thread = thread, .detached = true});
    } else {
      open.push_back(trace.spans.Add({.time = {now, now}, .thread = thread}));
    }
  }
  ASSERT_TRUE(NestSpans(trace, 10'000).ok());
  ASSERT_GT(std::ranges::max(trace.spans, {}, &Span::depth).depth, 256);
  for (Nanos time = 1; time < now; time += 2) {
    SpanId innermost;
    for (const SpanId id : trace.spans.ids()) {
      if (!trace.spans[id].detached && trace.spans[id].time.Contains(time)) innermost = id;
    }
    ASSERT_EQ(InnermostSpan(trace, thread, {time, time}), innermost) << time;
  }
}

TEST(Names, LoseCountersAddressesAndSuffixes) {
  const AnalysedTimeline analysis(R"(
    0-100 epoch 2
    0-90 epoch 2/step 7
    1-10 epoch 2/step 7/load
    11-20 layer_3
    21-30 layer_4
    31-40 <hook at 0x7f3a12>
    41-50 aten::mm, seq = 3, op_id = 4
    51-60 aten::mm, seq = 5, op_id = 6)",
                                  {});
  EXPECT_EQ(analysis.Rows("tree", {"name", "count"}),
            "epoch/step 1\nepoch/step/load 1\nlayer_3 1\nlayer_4 1\n<hook> 1\naten::mm 2\n");
  EXPECT_TRUE(analysis.Rows("tree", {"path"}).starts_with("epoch\\/step\nepoch\\/step/epoch\\/step\\/load\n"));
}

TEST(SpanTree, CrossingSpansAreSiblingsAndSelfTimeIsAUnion) {
  EXPECT_EQ(AnalysedTimeline("0-100 all\n10-50 a\n30-70 b\n35-40 c").Rows("tree", {"path", "self_ns"}),
            "all 40\nall/a 40\nall/b 35\nall/b/c 5\n");
}

TEST(Windows, AHostThatOnlyQueuesWorkDoesNotLookFast) {
  const AnalysedTimeline analysis(R"(
    orphan earlier 0-50 id=1
    0-5 step
    1-2 launch k 50-150
    10-15 step
    11-12 launch k 150-260
    20-25 step
    30-35 step)",
                                  {});
  EXPECT_EQ(analysis.Rows("updates", {"state", "host_ns", "wall_ns"}),
            "warmup 10 100\ncaptured 10 110\ncaptured 10 10\npartial 5 5\n");
}

TEST(Windows, WorkWithoutALaunchIsEarlierOnlyIfItsIdIs) {
  const AnalysedTimeline analysis(R"(
    0-100 step
    1-2 launch k 10-20
    orphan lost 30-40 id=15
    50-51 launch k 60-70
    100-200 step)",
                                  {.mode = Mode::kRange, .marker = "step", .step = 1});
  EXPECT_EQ(analysis.Rows("spans", {"path", "kernel_ns"}), "step 20\n[no launch record] 10\n");
  EXPECT_EQ(analysis.Summary()["totals"]["wall_ns"], 100);
}

TEST(Choice, TakesTheLowerMedianWithoutTheFirstAndThePartial) {
  const Json steps =
      AnalysedTimeline("0-1 iter\n5-6 iter\n45-46 iter\n55-56 iter\n85-86 iter\n105-106 iter", {}).Summary()["updates"];
  EXPECT_EQ(steps["selected"], 5);  // Steps 2 to 5 last 40, 10, 30 and 20.
  EXPECT_EQ(steps["count"], 6);
}

TEST(Choice, FallsBackToARangeOfTheUsersThatHoldsTheWorkAndThenToEverything) {
  const std::string repeating =
      "0-9 aten::mm\n10-19 aten::mm\n20-29 frame 1\n21-22 launch k 23-33\n30-39 frame 2\n31-32 launch k 33-43\n";
  EXPECT_EQ(AnalysedTimeline(repeating, {}).Summary()["updates"]["marker"], "frame");
  EXPECT_EQ(AnalysedTimeline(repeating + "1-2 launch first 3-23", {}).Summary()["updates"]["mode"], "whole");
}

TEST(Breakdown, PartsSumToTheWindow) {
  const Json devices = AnalysedTimeline(R"(
    0-100 step
    0-1 launch gemm 10-40
    1-2 launch gemm 20-30 stream=8
    2-3 launch ncclDevKernel_AllReduce 30-60 stream=9
    3-4 copy 55-70 stream=10
    4-5 launch gemm 90-120 device=1)")
                           .Summary()["devices"];
  EXPECT_EQ(devices[0].dump(), R"({"rank":0,"device":0,"busy_ns":60,"compute_ns":30,"comm_ns":30,"exposed_comm_ns":20,)"
                               R"("exposed_copy_ns":10,"idle_ns":60,"peak_bytes":null})");
  EXPECT_EQ(devices[1]["idle_ns"], 90);
}

TEST(Summary, AdvisesAnEarlierStepOnlyIfThereIsOne) {
  const auto advice = [](std::string_view timeline, int64_t step) {
    const Json summary =
        AnalysedTimeline(timeline, {.mode = schema::Mode::kBetween, .marker = "step", .step = step}).Summary();
    for (const Json& gap : summary["gaps"]) {
      if (gap["code"] == "partial_update") return gap["advice"].get<std::string>();
    }
    return std::string();
  };
  EXPECT_EQ(advice("0-10 step", 1), "record one more step, or use --range");
  EXPECT_EQ(advice("0-10 step\n20-30 step", 2), "choose an earlier step, or use --range");
}

TEST(Totals, ThoseThatSeveralRanksReportAreAdded) {
  const CopySort upload{OpKind::kCopy, schema::CopyDirection::kHostToDevice};
  tracegraph::Run run;
  for (const int64_t rank : {0, 1}) {
    Trace& trace = run.traces.emplace_back(Trace{.rank = rank, .has_timeline = false});
    trace.reported.copies[upload.Name()] = {upload, {2 + rank, 100 + (50 * rank)}};
  }
  const Engine engine = Engine::Open(std::move(run), {}).value();
  const Page page = engine.Query({"copies"}, [](const FollowUp&) { return ""; }).value().page;
  ASSERT_EQ(page.rows.size(), 1);
  EXPECT_EQ(page.Cell(0, "count"), ToValue(5));
  EXPECT_EQ(page.Cell(0, "total_ns"), ToValue(250));
}

TEST(Summary, SaysHowBusyAllGpusAreAndNotOnlyThoseListed) {
  std::string timeline = "0-100 step\n";
  for (int device = 0; device < 40; ++device)
    timeline +=
        std::string("0-0 launch k 0-") + (device < 20 ? "100" : "10") + " device=" + std::to_string(device) + "\n";
  const auto summary = AnalysedTimeline(timeline).engine().Summarize([](const FollowUp&) { return ""; });
  EXPECT_EQ(Headline(summary), "whole run: 100 ns, GPUs busy 55%");
}

TEST(Summary, StaysWithinItsBoundsWhateverTheNames) {
  std::string timeline;
  for (int i = 0; i < 200; ++i) {
    const std::string name = std::string(5000, '\x01') + std::to_string(i);
    const std::string time = std::to_string(10 * i) + "-" + std::to_string((10 * i) + 9);
    for (const std::string& part :
         {time, " " + name, "\n" + time, " launch " + name, " " + time, " device=" + std::to_string(i)})
      timeline += part;
    timeline += '\n';
  }
  const auto summary = AnalysedTimeline(timeline).engine().Summarize([](const FollowUp&) { return "tracegraph"; });
  EXPECT_LE(ToJsonText(ToValue(summary)).size(), 16384);
  EXPECT_LE(std::ranges::count(SummaryText(summary), '\n'), 60);
  EXPECT_EQ(std::ssize(summary.kernels.rows) + summary.kernels.rest.value_or(Remainder()).rows, 200);
}

}  // namespace
}  // namespace tracegraph::test
