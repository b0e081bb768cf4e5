#include <algorithm>
#include <numeric>

#include "analyzer/results/compare/parts.h"

namespace tracegraph {
namespace {

constexpr double kSameCount = 0.02;  // A mean count changes by this share when only a few steps differ.
constexpr Nanos kOwnChangeOneIn =
    4;  // A span whose own time explains less than 1/N of its critical path change did not cause that change.
constexpr size_t kCauses = TimeByCause().size();

// Means over a side's runs, rounded once, so that every sum below is exact.
struct Tally {
  Nanos Critical() const { return std::accumulate(critical.begin(), critical.end(), Nanos{0}); }
  Nanos Of(Cause cause) const { return critical[static_cast<size_t>(cause)]; }

  void Absorb(const Tally& child) {
    for (size_t i = 0; i < kCauses; ++i) critical[i] += child.critical[i];
    busy += child.busy;
    self += child.self;
  }

  bool present = false;
  double count = 0;
  std::array<Nanos, kCauses> critical{};
  Nanos busy = 0;
  Nanos self = 0;
  std::set<size_t> kernels;
};

Column<PathNode, Tally> TreeOf(const Side& side, const Paths& paths) {
  Column<PathNode, PathProfile> sums(paths.nodes().size());
  Column<PathNode, Tally> tree(paths.nodes().size());
  const auto runs = static_cast<double>(side.runs.size());
  for (const ComparedRun& run : side.runs) {
    for (const auto& [id, path] : run.paths) {
      tree[id].present = true;
      tree[id].count += path.count / runs;
      tree[id].kernels.insert(path.kernels.begin(), path.kernels.end());
      for (size_t i = 0; i < kCauses; ++i) sums[id].critical[i] += path.critical[i] / runs;
      sums[id].busy_ns += path.busy_ns / runs;
      sums[id].self_ns += path.self_ns / runs;
    }
  }
  for (const PathId id : tree.ids()) {
    std::ranges::transform(sums[id].critical, tree[id].critical.begin(), Whole);
    tree[id].busy = Whole(sums[id].busy_ns);
    tree[id].self = Whole(sums[id].self_ns);
  }
  return tree;
}

Change ChangeOf(const Tally& old, const Tally& now) {
  if (!old.present || !now.present) return now.present ? Change::kAdded : Change::kRemoved;
  if (std::abs(now.count - old.count) > kSameCount * std::max(old.count, now.count)) return Change::kCountChanged;
  if (old.kernels != now.kernels) return Change::kKernelChanged;
  // If the span's own times hardly changed, the critical path has moved into it or out of it.
  const Nanos own = std::abs(now.busy - old.busy) + std::abs(now.self - old.self);
  const Nanos critical = now.Of(Cause::kHost) + now.Of(Cause::kWork) - old.Of(Cause::kHost) - old.Of(Cause::kWork);
  const bool has_spans = old.count > 0;
  return has_spans && own < std::abs(critical) / kOwnChangeOneIn ? Change::kPathMoved : Change::kTimeChanged;
}

Contribution RowOf(const std::string& path, Change change, const Tally& old, const Tally& now, size_t paths) {
  const auto delta = [&](Cause cause) { return now.Of(cause) - old.Of(cause); };
  return {.path = path,
          .change = change,
          .time = {old.Critical(), now.Critical()},
          .host_delta_ns = delta(Cause::kHost) + delta(Cause::kCall),
          .device_delta_ns = delta(Cause::kWork),
          .busy_delta_ns = now.busy - old.busy,
          .baseline_count = If(change != Change::kRemainder, Hundredths(old.count)),
          .candidate_count = If(change != Change::kRemainder, Hundredths(now.count)),
          .paths = paths};
}

std::vector<CauseChange> CausesOf(const Tally& old, const Tally& now) {
  std::vector<CauseChange> causes;
  for (size_t i = 0; i < kCauses; ++i) {
    if (old.critical[i] != 0 || now.critical[i] != 0)
      causes.push_back({static_cast<Cause>(i), {old.critical[i], now.critical[i]}});
  }
  std::ranges::stable_sort(causes, {}, [](const CauseChange& each) { return -std::abs(each.time.delta()); });
  return causes;
}

}  // namespace

void AddContributions(const Side& baseline, const Side& candidate, const Paths& paths, size_t limit,
                      Comparison& comparison) {
  if (!std::ranges::all_of(baseline.runs, &ComparedRun::has_critical_path) ||
      !std::ranges::all_of(candidate.runs, &ComparedRun::has_critical_path))
    return;
  Column<PathNode, Tally> old = TreeOf(baseline, paths);
  Column<PathNode, Tally> now = TreeOf(candidate, paths);

  // A subtree that only one side has is reported as one change, at its root. Children come after their parents, so walk
  // backwards.
  std::vector<PathId> rows;
  Column<PathNode, size_t> sizes(old.size(), 1);
  for (size_t row = old.size(); row-- > 0;) {
    const PathId id(row);
    const PathId parent = paths.nodes()[id].parent;
    if (parent && (!old[parent].present || !now[parent].present)) {
      old[parent].Absorb(old[id]);
      now[parent].Absorb(now[id]);
      sizes[parent] += sizes[id];
    } else if (old[id].Critical() != now[id].Critical() || old[id].busy != now[id].busy ||
               ((old[id].present || now[id].present) && ChangeOf(old[id], now[id]) != Change::kTimeChanged) ||
               old[id].Critical() != 0) {
      rows.push_back(id);
    }
  }
  const Column<PathNode, uint32_t> order = paths.AlphabeticalOrder();
  std::ranges::sort(rows, {}, [&](PathId id) {
    return std::tuple(-std::abs(now[id].Critical() - old[id].Critical()), -std::abs(now[id].busy - old[id].busy),
                      order[id]);
  });

  std::vector<Contribution>& list = comparison.contributions;
  std::array<Tally, 2> all;
  std::array<Tally, 2> rest;
  size_t rest_paths = 0;
  for (const PathId id : rows) {
    all[0].Absorb(old[id]);
    all[1].Absorb(now[id]);
    if (list.size() < limit) {
      list.push_back(RowOf(paths.Text(id), ChangeOf(old[id], now[id]), old[id], now[id], sizes[id]));
      continue;
    }
    rest[0].Absorb(old[id]);
    rest[1].Absorb(now[id]);
    rest_paths += sizes[id];
  }
  if (rest_paths > 0) list.push_back(RowOf("[remainder]", Change::kRemainder, rest[0], rest[1], rest_paths));
  comparison.explained_delta_ns = all[1].Critical() - all[0].Critical();
  comparison.causes = CausesOf(all[0], all[1]);
  if (comparison.delta_ns) comparison.unexplained_ns = *comparison.delta_ns - *comparison.explained_delta_ns;
}

}  // namespace tracegraph
