// Finds where the GPU is starved because the CPU spends one long stretch without launching anything.

#include <map>
#include <memory>

#include "analyzer/analysis/idle.h"
#include "analyzer/analysis/launch_stats.h"
#include "analyzer/base/format.h"
#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

constexpr size_t kMostStalls = 5;
// A child span with less than 1/N of its parent's stall is reported as part of the parent.
constexpr Nanos kOwnStallOneIn = 5;
constexpr double kPartlyHidden = 1.1;  // Above this ratio of a span's time to its stall, the message gives both.

// In a step with few launches, every stretch counts as long.
IntervalSet QuietTimesOf(const StepGraph& step) {
  return QuietTimes(step, std::ssize(FindLaunches(step)) < kManyLaunches);
}

bool LaunchesNothing(const RuleInput& c, PathId path) {
  const WorkTotals& work = c.analysis.costs()[path].all;
  return path != Paths::kRoot && work.kernels + work.copies + work.fills + work.graphs == 0;
}

// The span that each path's stall is reported under: the outermost span that launches nothing, such as a data loader.
// Inside a span that does launch, a child is reported separately only if it has a large share of the stall.
Column<PathNode, PathId> Owners(const RuleInput& c, Column<PathNode, Nanos> stalled) {
  const Table<PathNode>& nodes = c.paths().nodes();
  for (size_t row = nodes.size(); row-- > 1;) stalled[nodes[PathId(row)].parent] += stalled[PathId(row)];
  Column<PathNode, PathId> owners(nodes.size(), Paths::kRoot);
  for (size_t row = 1; row < nodes.size(); ++row) {
    const PathId id(row);
    const PathId parent = nodes[id].parent;
    const bool large =
        stalled[id] >= c.least() && (nodes[parent].depth <= 1 || kOwnStallOneIn * stalled[id] >= stalled[parent]);
    const bool own = owners[parent] == parent && !LaunchesNothing(c, parent) && (large || parent == Paths::kRoot);
    owners[id] = own && c.paths().Name(id) != kNoSpanName ? id : owners[parent];
  }
  return owners;
}

struct Stall {
  PathId path;
  Nanos time = 0;
  Nanos while_busy = 0;  // The part of it in which a GPU had other work.
};

const char* AdviceForStall(const RuleInput& c, PathId path) {
  if (LoadsData(c.analysis, path))
    return "Load ahead of time: add workers and prefetching, or move the transforms to the GPU";
  if (IsOperator(c.paths(), path))
    return "This time is on the CPU, inside a library. If only its first call is slow, warm up first; otherwise check "
           "that its "
           "tensors are on the GPU, or call it less often";
  if (LaunchesNothing(c, path)) return "Do this work less often, or on another thread or process while the GPU runs";
  return c.slowest().trace().frames.empty() ? "Add ranges inside it to see what runs between the launches. Then move "
                                              "that off this thread, or to after the next launches"
                                            : "query --kind frames shows the Python that runs between the launches. "
                                              "Move that off this thread, or to after the next launches";
}

// A stall in operators is many small ones if the spans under its path average less than this.
constexpr Nanos kSmallOperator = 200'000;

// For each path, whether the stall that it owns is made of small operators.
Column<PathNode, bool> OfSmallOperators(const RuleInput& c, const Column<PathNode, Nanos>& owned) {
  const Table<PathNode>& nodes = c.paths().nodes();
  Column<PathNode, int64_t> spans(nodes.size(), 0);
  Column<PathNode, bool> small(nodes.size(), false);
  for (size_t row = nodes.size(); row-- > 1;) {
    const PathId id(row);
    spans[id] += c.analysis.costs()[id].host.count;
    spans[nodes[id].parent] += spans[id];
    small[id] = owned[id] > 0 && owned[id] < kSmallOperator * spans[id] && spans[id] >= kManyLaunches &&
                c.paths().Name(id).starts_with("aten::") && LaunchesNothing(c, id) && !LoadsData(c.analysis, id);
  }
  return small;
}

Finding StallFinding(const RuleInput& c, const Stall& stall) {
  const std::string critical = FormatDuration(stall.time);
  const std::string name = NameOf(c.paths(), stall.path);
  Finding finding{.code = "host_stall",
                  .subject = c.paths().Text(stall.path),
                  .path = stall.path,
                  .query = {.kind = "idle", .select = SelectText(c.paths(), stall.path)},
                  .evidence = {{"critical_ns", stall.time}},
                  .assumes = "the stall is gone"};
  finding.advice = AdviceForStall(c, stall.path);
  finding.in_host_code = !IsOperator(c.paths(), stall.path);
  finding.asks_what_runs = !LoadsData(c.analysis, stall.path);
  finding.owned_ns = stall.time;
  const char* waits = 2 * stall.while_busy > stall.time ? "The step waits for" : "The GPU waits for";
  const StepList& list = c.analysis.lead().list;
  if (LaunchesNothing(c, stall.path)) {
    const Stats& host = c.analysis.costs()[stall.path].host;
    const bool hidden = c.model().ranks().size() == 1 && Ratio(host.total, stall.time) > kPartlyHidden;
    finding.message = fmt::format("{} {} ({}{} on the critical path)", waits, name,
                                  hidden ? FormatDuration(host.total) + ", of which " : "", critical);
    finding.evidence.insert(finding.evidence.end(), {{"span_ns", host.total}, {"count", host.count}});
  } else if (stall.path == Paths::kRoot && list.mode == schema::Mode::kBetween &&
             (c.slowest().steps().front().marker || list.basis == StepBasis::kCapture)) {
    finding.code = "between_updates";
    finding.subject.clear();
    finding.message =
        fmt::format("{} code between the {} ranges ({} on the critical path)", waits, Quote(list.marker), critical);
    finding.advice = "Put ranges around what runs there, often data loading or logging, and overlap it with GPU work";
  } else {
    finding.message = fmt::format("{} {}{} ({} on the critical path)", waits,
                                  stall.path == Paths::kRoot ? "" : "host code in ", name, critical);
  }
  return finding;
}

Finding SmallOperatorsFinding(const RuleInput& c, const Stall& all, int64_t calls) {
  return {.code = "small_operators",
          .path = all.path,
          .message = fmt::format("Many small operators that launch nothing take {} on the CPU, most of all {}",
                                 ShareOfStep(c, all.time), NameOf(c.paths(), all.path)),
          .advice =
              "Each is cheap, and there are many, often one for each parameter. Use torch.compile, a fused optimizer "
              "or DDP's "
              "gradient_as_bucket_view. Recording shapes or stacks makes them look slower than they are",
          .query = {.kind = "slowest", .sort = "self"},
          .evidence = {{"critical_ns", all.time}, {"count", calls}},
          .assumes = "these operators take no time",
          .owned_ns = all.time};
}

// Removes the stalls of the owners that are `chosen`. One that launches nothing goes altogether.
Edit RemoveStalls(const RuleInput& c, const Column<PathNode, PathId>& owners, const Column<PathNode, bool>& chosen) {
  enum Part : uint8_t { kNothing, kQuietTimes, kAll };
  auto parts = std::make_shared<Column<PathNode, Part>>();
  for (const PathId owner : owners) {
    const Part of_chosen = LaunchesNothing(c, owner) ? kAll : kQuietTimes;
    parts->push_back(chosen[owner] ? of_chosen : kNothing);
  }
  return c.OnUnclaimed(
      [parts, needs_times = std::ranges::count(*parts, kQuietTimes) > 0](const StepGraph& step, Lags& lags) {
        const IntervalSet times = needs_times ? QuietTimesOf(step) : IntervalSet();
        ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
          const Part part = edge.path ? (*parts)[edge.path] : kNothing;
          if (part == kAll ? edge.OnHost() : part == kQuietTimes && Stalls(step, times, edge)) lag = 0;
        });
      });
}

Findings FindHostStalls(const RuleInput& c) {
  const size_t paths = c.paths().nodes().size();
  Column<PathNode, Nanos> stalled(paths, 0);
  Column<PathNode, Nanos> while_busy(paths, 0);
  const StepGraph* current = nullptr;
  IntervalSet quiet;
  IntervalSet busy;
  c.ForEachUnclaimedPiece([&](const StepGraph& step, const Edge& edge, Nanos length) {
    if (std::exchange(current, &step) != &step) {
      quiet = QuietTimesOf(step);
      busy = AnyBusyTime(step);
    }
    if (!Stalls(step, quiet, edge)) return;
    stalled[edge.path] += length;
    while_busy[edge.path] += std::min(length, busy.LengthWithin(step.graph.TimeOf(edge)));
  });
  const Column<PathNode, PathId> owners = Owners(c, stalled);
  Column<PathNode, Nanos> owned(paths, 0);
  for (const PathId id : stalled.ids()) owned[owners[id]] += stalled[id];
  const Column<PathNode, bool> small = OfSmallOperators(c, owned);
  const Column<PathNode, uint32_t> order = c.paths().AlphabeticalOrder();
  std::map<uint32_t, Stall> stalls;
  PathTally small_paths;
  Stall of_small;
  int64_t small_calls = 0;
  for (const PathId id : stalled.ids()) {
    if (small[id]) small_calls += c.analysis.costs()[id].host.count;
    if (stalled[id] == 0) continue;
    const PathId owner = owners[id];
    Stall& stall = small[owner] ? of_small : stalls.try_emplace(order[owner], Stall{owner}).first->second;
    stall.time += stalled[id];
    stall.while_busy += while_busy[id];
    if (small[owner]) small_paths.Add(owner, stalled[id]);
  }
  Findings findings;
  for (const auto* entry : Largest(stalls, kMostStalls, c.least(), c.large())) {
    Column<PathNode, bool> chosen(paths, false);
    chosen[entry->second.path] = true;
    findings.emplace_back(StallFinding(c, entry->second)).fix = RemoveStalls(c, owners, chosen);
  }
  if (of_small.time < c.least()) return findings;
  of_small.path = small_paths.Heaviest(c.paths());
  findings.emplace_back(SmallOperatorsFinding(c, of_small, small_calls)).fix = RemoveStalls(c, owners, small);
  return findings;
}

}  // namespace

Rule HostStallsRule() {
  return {.find = FindHostStalls,
          .category = Category::kSpeed,
          .basis = Basis::kReplay,
          .needs = {Evidence::kLaunches, Evidence::kDeviceWork},
          .claims = true};
}

}  // namespace tracegraph
