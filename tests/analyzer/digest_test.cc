// A digest, written and read back, holds the profile of the trace that it was made of.
#include "analyzer/results/digest.h"

#include <gtest/gtest.h>

#include <tuple>

#include "analyzer/read/digest.h"
#include "tests/support/simulator.h"
#include "tests/support/timeline.h"

namespace tracegraph::test {
namespace {

// Each launch also allocates, and every other one frees what the one before allocated.
void AddMemoryEvents(Trace& trace, uint32_t seed) {
  for (size_t i = 0; i < trace.ops.size(); ++i) {
    const int64_t correlation = trace.ops[OpId(i)].correlation;
    const auto bytes = static_cast<int64_t>(1 + (((seed + i) * 7919) % 4096));
    trace.memory.push_back({.address = i, .bytes = bytes, .device = 0, .correlation = correlation});
    if (i % 2 == 1) trace.memory.push_back({.address = i - 1, .device = 0, .correlation = correlation, .frees = true});
  }
}

auto StepsOf(const RankProfile& rank) {
  std::vector<std::tuple<int64_t, schema::StepState, Interval, std::optional<Interval>>> steps;
  steps.reserve(rank.list.steps.size());
  for (const Step& step : rank.list.steps) steps.emplace_back(step.number, step.state, step.host, step.window);
  return std::tuple(steps, rank.list.mode, rank.list.marker, rank.list.basis, rank.first, rank.count, rank.WallTime());
}

auto GapsIn(const RankProfile& rank) {
  std::vector<std::tuple<std::string, std::string, std::string, std::optional<int64_t>>> gaps;
  gaps.reserve(rank.gaps.size());
  for (const auto& [code, message, advice, count] : rank.gaps) gaps.emplace_back(code, message, advice, count);
  return gaps;
}

auto PeaksOf(const RankProfile& rank) {
  const MemoryPeaks& memory = rank.memory;
  return std::tie(memory.measure, memory.device_peaks, memory.host_peak, memory.pool_peak, memory.driver_peak,
                  memory.outliving_bytes, memory.freed_older_bytes);
}

auto FiguresOf(const RankProfile& rank) {
  return std::tie(rank.gpus, rank.has_timeline, rank.has_host_times, rank.device_tracing, rank.used_gpu, rank.extent,
                  rank.probed_step, rank.spans, rank.calls, rank.copies, rank.fills, rank.graphs, rank.by_name,
                  rank.devices);
}

TEST(Digest, HoldsTheProfileOfItsTrace) {
  int64_t with_copies_and_memory = 0;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Program program = RandomProgram(seed);
    program.steps = 4;
    Trace trace = Simulate(program).trace;
    AddMemoryEvents(trace, seed);
    const AnalysedTimeline full(std::move(trace),
                                {.mode = schema::Mode::kRange, .marker = "step", .steps = 1 + (seed % 3)});
    const RankProfile& expected = full.engine().analysis().lead();
    with_copies_and_memory += expected.copies.count > 0 && expected.memory.measure ? 1 : 0;

    const std::string text = DigestText(DigestOf(full.engine().analysis(), 0));
    Input input(BytesOf(text), {});
    const Digest digest = ReadDigests(input).value().at(0);
    ASSERT_TRUE(FiguresOf(digest) == FiguresOf(expected)) << text;
    ASSERT_TRUE(StepsOf(digest) == StepsOf(expected)) << text;
    ASSERT_TRUE(PeaksOf(digest) == PeaksOf(expected)) << text;
    ASSERT_EQ(GapsIn(digest), GapsIn(expected));
  }
  EXPECT_GT(with_copies_and_memory, 50);
}

}  // namespace
}  // namespace tracegraph::test
