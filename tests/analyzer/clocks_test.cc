// Clocks against a simulation with known offsets and drift, and against hand arithmetic.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "analyzer/analysis/ranks/job.h"
#include "analyzer/link/link.h"
#include "tests/support/timeline.h"

namespace tracegraph::test {
namespace {

using schema::CollectiveKind;

// Reads `offset` at true time 0, and runs fast by `rate`.
struct Clock {
  Nanos Read(Nanos time) const { return offset + time + std::llround(static_cast<double>(time) * rate); }

  Nanos offset;
  double rate;
};

struct SimulatedRank {
  Clock host;
  Clock device;
  Trace trace;
  Nanos now = 0;
};

// Ranks compute for random times and meet in collectives. Half of the devices' clocks are wrong by up to a millisecond.
class World {
 public:
  World(uint32_t seed, const std::string& kernel, int rounds) : random_(seed) {
    for (Nanos count = Between(2, 6); count > 0; --count) {
      const auto rate = [this] { return static_cast<double>(Between(-49, 49)) * 1e-6; };
      const Clock host{Between(-1e14, 1e14), rate()};
      ranks.push_back({host, {host.offset + (Between(0, 1) * Between(-1e6, 1e6)), rate()}});
    }
    const Nanos scale = Nanos{20'000} << Between(0, 12);
    for (int round = 1; round <= rounds; ++round) Meet(kernel, round, scale);
    for (SimulatedRank& rank : ranks) {
      rank.trace.rank = std::ssize(run.traces);
      rank.trace.device_tracing = true;
      EXPECT_EQ(Link(run.traces.emplace_back(std::move(rank.trace)), {}), absl::OkStatus());
    }
    selection = SelectSteps(run, {.mode = schema::Mode::kWhole}, std::nullopt).value();
  }

  std::vector<SimulatedRank> ranks;
  std::vector<std::vector<Nanos>> arrivals;  // In true time, by round and rank.
  Run run;
  Selection selection;

 private:
  Nanos Between(double low, double high) {
    return std::uniform_int_distribution<Nanos>(static_cast<Nanos>(low), static_cast<Nanos>(high))(random_);
  }

  void Meet(const std::string& kernel, int64_t round, Nanos scale) {
    std::vector<Nanos>& starts = arrivals.emplace_back();
    for (SimulatedRank& rank : ranks)
      starts.push_back((rank.now += Between(0, static_cast<double>(scale))) + Between(2000, 9000));
    for (size_t i = 0; i < ranks.size(); ++i) {
      auto& [host, device, trace, now] = ranks[i];
      const Nanos ready = kernel == "ncclBroadcast" ? std::max(starts[0], starts[i]) : std::ranges::max(starts);
      const Nanos end = ready + Between(3000, 50'000);
      const ThreadId thread = trace.ThreadOf(1);
      const auto first = static_cast<uint32_t>(trace.attributes.size());
      trace.attributes.insert(trace.attributes.end(), {{trace.names.Intern("communicator"), trace.names.Intern("0x1")},
                                                       {trace.names.Intern("sequence"), round},
                                                       {trace.names.Intern("root"), int64_t{0}}});
      const Interval launch{host.Read(now), host.Read(now + 1000)};
      trace.spans.Add({launch, trace.names.Intern(kernel), trace.names.Intern("NCCL"), thread, {first, 3}});
      trace.calls.Add({launch, trace.names.Intern("cudaLaunchKernel"), thread, 2 * round});
      trace.ops.Add({.time = {device.Read(starts[i]), device.Read(end)},
                     .queue = {0, 1, 7},
                     .correlation = 2 * round,
                     .name = trace.names.Intern(kernel)});
      const Nanos returned = end + Between(1000, 5000);
      trace.calls.Add({{host.Read(now + 1500), host.Read(returned)},
                       trace.names.Intern("cudaDeviceSynchronize"),
                       thread,
                       (2 * round) + 1});
      now = returned;
    }
  }

  std::mt19937_64 random_;
};

void ExpectTheTruthInside(const World& world) {
  const Analysis analysis(world.selection);
  const Job& job = analysis.job();
  ASSERT_EQ(job.placement().conflict(), "");
  ASSERT_EQ(job.matches().size(), world.arrivals.size());
  std::vector<Nanos> caused(world.ranks.size());
  for (size_t round = 0; round < world.arrivals.size(); ++round) {
    const std::vector<Nanos>& truth = world.arrivals[round];
    const auto last = std::ranges::max_element(truth);
    for (size_t a = 0; a < truth.size(); ++a) {
      caused[static_cast<size_t>(last - truth.begin())] += *last - truth[a];
      for (size_t b = 0; b < truth.size(); ++b) {
        const auto start = [&](size_t rank) { return Stamp{rank, false, job.ranks()[rank].parts[round].time.start}; };
        ASSERT_LE(truth[b] - truth[a], job.placement().MostLater(start(a), start(b)).value_or(kLargestTime));
      }
    }
  }
  for (size_t i = 0; i < world.ranks.size(); ++i) {
    const SimulatedRank& rank = world.ranks[i];
    const DeviceClockFacts& clock = job.ranks()[i].device_clocks.at(0);
    const Nanos middle =
        std::llround(static_cast<double>(job.ranks()[i].centre() - rank.host.offset) / (1 + rank.host.rate));
    const Nanos truth = rank.host.Read(middle) - rank.device.Read(middle) - clock.shift;
    ASSERT_TRUE(clock.low && clock.high && clock.low <= truth && truth <= clock.high) << clock.conflict;
    if (job.matches().front().members.front().part->kind == CollectiveKind::kBroadcast) continue;
    ASSERT_TRUE(job.waits()[i].caused_at_least <= caused[i] && caused[i] <= job.waits()[i].caused_at_most);
  }
}

TEST(Clocks, TheTruthIsInsideTheBoundEveryTime) {
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(seed);
    ExpectTheTruthInside(World(seed, "ncclAllReduce", 1 + static_cast<int>(seed % 12)));
  }
}

TEST(Clocks, BroadcastsAloneStayOneSided) {
  for (uint32_t seed = 0; seed < 50; ++seed) {
    const World world(seed, "ncclBroadcast", 8);
    ExpectTheTruthInside(world);
    const Analysis analysis(world.selection);
    const Placement& placement = analysis.job().placement();
    EXPECT_TRUE(placement.MostOffset(1, 0) && !placement.MostOffset(0, 1) && !placement.Uncertainty());
  }
}

TEST(Clocks, AFurtherConstraintNeverWidensABound) {
  for (uint32_t seed = 0; seed < 50; ++seed) {
    const World world(seed, "ncclAllReduce", 10);
    const Analysis analysis(world.selection);
    const Job& job = analysis.job();
    Nanos before = kLargestTime;
    for (size_t count = 1; count <= job.matches().size(); ++count) {
      Gaps gaps;
      const Nanos now = Placement(job.ranks(), std::span(job.matches()).first(count), gaps).Uncertainty().value_or(-1);
      EXPECT_TRUE(0 < now && now <= before);
      before = now;
    }
  }
}

// The drift allowance adds a nanosecond on each side for the distance to the middle, and one for the window.
std::string ClockOf(std::string_view timeline) {
  return AnalysedTimeline(timeline).Rows("clocks", {"state", "shift_ns", "slack_ns"});
}

TEST(Clocks, ADeviceAgainstItsHost) {
  EXPECT_EQ(ClockOf("0-10 launch k 20-50\n10-80 cudaDeviceSynchronize"), "consistent 0 54\n");
  EXPECT_EQ(ClockOf("0-10 launch k 20-50"), "one_sided 0 null\n");
  EXPECT_EQ(ClockOf("100-110 launch k 70-100\n110-180 cudaDeviceSynchronize"), "shifted 30 54\n");
  EXPECT_EQ(ClockOf("0-10 launch k 70-100\n10-80 cudaDeviceSynchronize"), "shifted -20 54\n");
  // The wait began before the launch returned, so it proves nothing.
  EXPECT_EQ(ClockOf("0-10 launch k 70-100\nthread other\n5-80 cudaDeviceSynchronize"), "one_sided 0 null\n");
}

TEST(Clocks, AContradictionNamesItsRecordsAndKeepsDurations) {
  const AnalysedTimeline analysis(
      "100-110 launch early 50-60\n110-120 launch late 60-300\n120-200 cudaDeviceSynchronize");
  const std::string row = analysis.Rows("clocks", {"state", "conflict"});
  for (const char* word : {"contradictory", "late", "cudaLaunchKernel", "cudaDeviceSynchronize"})
    EXPECT_NE(row.find(word), std::string::npos) << row;
  EXPECT_EQ(analysis.Summary()["totals"]["kernel_ns"], 250);
  EXPECT_TRUE(analysis.Replay({}, {})["predicted_ns"].is_null());
}

TEST(Clocks, OneWildStampIsNamedAndNotAbsorbed) {
  const AnalysedTimeline analysis("9000000-9000010 launch wild 5-10\n9000020-9000030 launch sound 9000040-9000050");
  EXPECT_EQ(analysis.Rows("clocks", {"state", "shift_ns"}), "contradictory 0\n");
}

}  // namespace
}  // namespace tracegraph::test
