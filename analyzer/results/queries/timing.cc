// The kinds `critical-path`, `idle`, `syncs` and `launches`, which come from the dependency graph.
#include "analyzer/results/queries/timing.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "analyzer/analysis/host_waits.h"
#include "analyzer/analysis/idle.h"
#include "analyzer/analysis/launch_stats.h"
#include "analyzer/base/format.h"
#include "analyzer/base/stats.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

struct IdleRow : PathShare {
  int64_t device = 0;
};

struct SyncRow {
  PathId path;
  std::string_view name;
  Stats time;
  int64_t blocking = 0;
  Nanos waited = 0;
  Nanos idle = 0;
};

struct LaunchRow {
  PathId path;
  Nanos call_ns = 0;
  Nanos device_ns = 0;
  int64_t operations = 0;
  int64_t starved = 0;
  Stats queued;
};

std::string Label(const Paths& paths, std::string_view name, PathId path) {
  const std::string text = path ? paths.Text(path) : "";
  return name.empty() || text.empty() ? text + std::string(name) : fmt::format("{} in {}", name, text);
}

template <typename Row>
void AddOwnerColumns(TableOf<Row>& table, const Paths& paths) {
  table
      .Add("label", kShown,
           [&paths](const Row& row) {
             if (row.cause == Cause::kOtherRank) return std::string("[before this rank's update]");
             return Label(paths, row.cause == Cause::kWork ? schema::ShortKernelName(row.name) : row.name, row.path);
           })
      .Add("path", kPlain, [&paths](const Row& row) { return PathOrNull(paths, row.path); })
      .Add("name", kPlain, [](const Row& row) { return If(!row.name.empty(), row.name); });
}

bool Picks(const Selector& selector, PathId path, std::string_view name) {
  return selector.PicksWithin(path) || selector.PicksName(name);
}

template <typename Visit>
void ForEachStep(const TimeModel* model, Visit visit) {
  if (model == nullptr) return;
  for (const std::vector<StepGraph>& steps : model->ranks()) std::ranges::for_each(steps, visit);
}

template <typename Key, typename Row>
std::vector<Row> RowsOf(const std::map<Key, Row>& groups) {
  std::vector<Row> rows;
  rows.reserve(groups.size());
  for (const auto& [key, row] : groups) rows.push_back(row);
  return rows;
}

QueryTable WithGaps(QueryTable table, const Analysis& analysis) {
  table.gaps = analysis.model_gaps();
  return table;
}

}  // namespace

QueryTable SharesTable(const Paths& paths, std::vector<PathShare> shares) {
  TableOf table(std::move(shares));
  AddOwnerColumns(table, paths);
  return table.Add("rank", kShownRising, &PathShare::rank)
      .Add("critical_ns", kShownSum, &PathShare::time)
      .Add("pieces", kShownSum, &PathShare::pieces)
      .Add("path_slack_ns", kShownRising, [](const PathShare& row) { return OrNull(row.slack); })
      .Add("cause", kShown, [](const PathShare& row) { return Word(row.cause); })
      .SortedBy("critical_ns");
}

QueryTable CriticalPathTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const TimeModel* model = analysis.model();
  std::vector<PathShare> shares;
  if (model != nullptr) shares = PathWithSlack(*model, analysis.paths());
  std::erase_if(shares, [&selector](const PathShare& row) { return !Picks(selector, row.path, row.name); });
  QueryTable table = SharesTable(analysis.paths(), std::move(shares));
  table.extra = {{"rank", model != nullptr ? Json(model->slowest().front().trace().rank) : Json()},
                 {"wall_ns", model != nullptr ? Json(model->wall_ns()) : Json()}};
  return WithGaps(std::move(table), analysis);
}

QueryTable IdleTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  std::map<std::pair<int64_t, int64_t>, ShareTally> tallies;
  ForEachStep(analysis.model(), [&](const StepGraph& step) {
    for (const IdlePiece& piece : OwnIdleTime(step)) {
      tallies.try_emplace({step.trace().rank, piece.device}, step.trace())
          .first->second.Add(*piece.owner, piece.time.length());
    }
  });
  const Column<PathNode, uint32_t> order = analysis.paths().AlphabeticalOrder();
  std::vector<IdleRow> rows;
  for (auto& [key, tally] : tallies) {
    for (const PathShare& share : std::move(tally).Sorted(order)) {
      if (Picks(selector, share.path, share.name)) rows.push_back({share, key.second});
    }
  }
  TableOf table(std::move(rows));
  AddOwnerColumns(table, analysis.paths());
  table.Add("rank", kShownRising, &IdleRow::rank)
      .Add("device", kShownRising, [](const IdleRow& row) { return IdOrNull(row.device); })
      .Add("idle_ns", kShownSum, &IdleRow::time)
      .Add("pieces", kShownSum, &IdleRow::pieces)
      .Add("max_ns", kShown, &IdleRow::longest)
      .Add("cause", kShown,
           [](const IdleRow& row) { return row.cause == Cause::kWork ? Json("dependency") : Word(row.cause); });
  return WithGaps(table.SortedBy("idle_ns"), analysis);
}

QueryTable SyncsTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Paths& paths = analysis.paths();
  const Column<PathNode, uint32_t> order = paths.AlphabeticalOrder();
  std::map<std::pair<uint32_t, std::string_view>, SyncRow> groups;
  ForEachStep(analysis.model(), [&](const StepGraph& step) {
    for (const HostWait& wait : FindHostWaits(step)) {
      const Call& call = step.trace().calls[wait.call];
      const std::string_view name = step.trace().names[call.name];
      if (!Picks(selector, wait.path, name)) continue;
      SyncRow& row = groups.try_emplace({order[wait.path], name}, SyncRow{wait.path, name}).first->second;
      row.time.Add(call.time.length());
      row.blocking += wait.waited > 0 ? 1 : 0;
      row.waited += wait.waited;
      row.idle += wait.idle;
    }
  });
  TableOf table(RowsOf(groups));
  table.Add("label", kShown, [&paths](const SyncRow& row) { return Label(paths, row.name, row.path); })
      .Add("path", kPlain, [&paths](const SyncRow& row) { return paths.Text(row.path); })
      .Add("name", kPlain, &SyncRow::name);
  AddTimeColumns(table);
  table.Add("blocking", kShownSum, &SyncRow::blocking)
      .Add("waited_ns", kShownSum, &SyncRow::waited)
      .Add("idle_after_ns", kShownSum, &SyncRow::idle);
  return WithGaps(table.SortedBy("total_ns"), analysis);
}

QueryTable LaunchesTable(const DiagnosedAnalysis& analysis, const Selector& selector, const Speller& /*spell*/) {
  const Paths& paths = analysis.paths();
  const Column<PathNode, uint32_t> order = paths.AlphabeticalOrder();
  std::map<uint32_t, LaunchRow> groups;
  ForEachStep(analysis.model(), [&](const StepGraph& step) {
    for (const Launch& launch : FindLaunches(step)) {
      if (!selector.PicksWithin(launch.path)) continue;
      LaunchRow& row = groups.try_emplace(order[launch.path], LaunchRow{launch.path}).first->second;
      row.call_ns += step.trace().calls[launch.call].time.length();
      row.device_ns += launch.device_ns;
      row.operations += launch.operations;
      row.starved += launch.starved ? 1 : 0;
      row.queued.Add(launch.queued_ns);
    }
  });
  return WithGaps(TableOf(RowsOf(groups))
                      .Add("path", kShown, [&paths](const LaunchRow& row) { return paths.Text(row.path); })
                      .Add("count", kShownSum, [](const LaunchRow& row) { return row.queued.count; })
                      .Add("starved", kShownSum, &LaunchRow::starved)
                      .Add("operations", kAdds, &LaunchRow::operations)
                      .Add("call_ns", kShownSum, &LaunchRow::call_ns)
                      .Add("device_ns", kShownSum, &LaunchRow::device_ns)
                      .Add("avg_queued_ns", kShown, [](const LaunchRow& row) { return OrNull(row.queued.mean()); })
                      .Add("max_queued_ns", kPlain, [](const LaunchRow& row) { return OrNull(row.queued.max); })
                      .SortedBy("count"),
                  analysis);
}

}  // namespace tracegraph
