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
#include "analyzer/results/queries/kinds.h"
#include "schema/kernel_names.h"

namespace tracegraph {
namespace {

std::string Label(const Paths& paths, std::string_view name, PathId path) {
  const std::string text = path ? paths.Text(path) : "";
  return name.empty() || text.empty() ? text + std::string(name) : fmt::format("{} in {}", name, text);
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

struct ShareRow : PathShare {
  std::string Text() const {
    if (cause == Cause::kOtherRank) return "[before this rank's update]";
    return Label(*paths, cause == Cause::kWork ? schema::ShortKernelName(name) : name, path);
  }

  const Paths* paths = nullptr;
};

template <typename Row>
void AddOwnerFields(FieldList<Row>& f) {
  f.Add("label", &Row::Text, "The name and the path together.", kShown);
  f.Add("path", [](const Row& row) { return PathText(*row.paths, row.path); }, "The span path that it is in.");
  f.Add("name", [](const Row& row) { return NonEmpty(row.name); }, "The kernel or the call, if it is one.");
  f.Add("rank", &Row::rank, kRankMeaning, kShownRising);
}

void Declare(FieldList<ShareRow>& f) {
  AddOwnerFields(f);
  f.Add("critical_ns", &ShareRow::time, kNs, "Its time on the critical path. All rows sum to the length of the steps.",
        kShownSum);
  f.Add("pieces", &ShareRow::pieces, "How many stretches of the path that is.", kShownSum);
  f.Add("path_slack_ns", &ShareRow::slack, kNs, "How much longer it could take without lengthening the step.",
        kShownRising);
  f.Add("cause", &ShareRow::cause, "What the time is spent on.", kShown);
}

struct PathExtra {
  std::optional<int64_t> rank;
  std::optional<Nanos> wall_ns;
};

void Declare(FieldList<PathExtra>& f) {
  f.Add("rank", &PathExtra::rank, "The slowest rank, where the path ends.");
  f.Add("wall_ns", &PathExtra::wall_ns, kNs, "The length of the path.");
}

QueryRows<ShareRow, PathExtra> ListCriticalPath(const QueryInput& input) {
  QueryRows<ShareRow, PathExtra> table{.sort = "critical_ns", .gaps = input.analysis.model_gaps()};
  const TimeModel* model = input.analysis.model();
  if (model == nullptr) return table;
  for (const PathShare& share : PathWithSlack(*model, input.paths())) {
    if (Picks(input.selector, share.path, share.name)) table.rows.push_back({share, &input.paths()});
  }
  table.extra = {model->slowest().front().trace().rank, model->wall_ns()};
  return table;
}

struct IdleRow : ShareRow {
  int64_t device = 0;
};

void Declare(FieldList<IdleRow>& f) {
  using Row = IdleRow;
  AddOwnerFields(f);
  f.Add("device", [](const Row& row) { return KnownId(row.device); }, "The GPU that was idle.", kShownRising);
  f.Add("idle_ns", &Row::time, kNs, "How long it was idle for this. A GPU's rows sum to its idle time.", kShownSum);
  f.Add("pieces", &Row::pieces, "How many stretches that is.", kShownSum);
  f.Add("max_ns", &Row::longest, kNs, "The longest of them.", kShown);
  ValueType cause = TypeOf<Cause>();
  std::ranges::replace(cause.words, schema::NameOf(Cause::kWork), "dependency");
  f.AddAs(
      "cause", [](const Row& row) { return row.cause == Cause::kWork ? "dependency" : schema::NameOf(row.cause); },
      cause, "What its next work was waiting for. `dependency` is work on another GPU.", kShown);
}

QueryRows<IdleRow> ListIdleTime(const QueryInput& input) {
  const DiagnosedAnalysis& analysis = input.analysis;
  const Selector& selector = input.selector;
  std::map<std::pair<int64_t, int64_t>, ShareTally> tallies;
  Gaps gaps = analysis.model_gaps();
  ForEachStep(analysis.model(), [&](const StepGraph& step) {
    if (HasTooManyDevices(step) && !gaps.Has(gap::kTooManyDevices))
      gaps.Add(
          gap::kTooManyDevices,
          fmt::format("one process used over {} GPUs, so their idle time is not split by cause", kMostIdleDevices));
    for (const IdlePiece& piece : OwnIdleTime(step)) {
      tallies.try_emplace({step.trace().rank, piece.device}, step.trace())
          .first->second.Add(*piece.owner, piece.time.length());
    }
  });
  const Column<PathNode, uint32_t> order = analysis.paths().AlphabeticalOrder();
  std::vector<IdleRow> rows;
  for (auto& [key, tally] : tallies) {
    for (const PathShare& share : std::move(tally).Sorted(order)) {
      if (Picks(selector, share.path, share.name)) rows.push_back({{share, &input.paths()}, key.second});
    }
  }
  return {std::move(rows), "idle_ns", {}, std::move(gaps)};
}

struct SyncRow {
  const Paths* paths;
  PathId path;
  std::string_view name;
  Stats time;
  int64_t blocking = 0;
  Nanos waited = 0;
  Nanos idle = 0;
  std::optional<SourceLine> source;
};

void Declare(FieldList<SyncRow>& f) {
  using Row = SyncRow;
  f.Add(
      "label", [](const Row& row) { return Label(*row.paths, row.name, row.path); }, "The name and the path together.",
      kShown);
  f.Add("path", [](const Row& row) { return row.paths->Text(row.path); }, "The span path that makes the call.");
  f.Add("name", &Row::name, "The call: a sync, or a memcpy that blocks.");
  AddTimeFields(f, "How often it was called.", "The time in those calls.");
  f.Add("blocking", &Row::blocking, "How many of them found the GPU's work unfinished.", kShownSum);
  f.Add("waited_ns", &Row::waited, kNs, "How long they waited for that work.", kShownSum);
  f.Add("idle_after_ns", &Row::idle, kNs, "How long no GPU was busy after them.", kShownSum);
  f.Add("source", &Row::source, "The line of the user's code that made the longest of them.", kAdded);
}

QueryRows<SyncRow> ListSyncs(const QueryInput& input) {
  const DiagnosedAnalysis& analysis = input.analysis;
  const Selector& selector = input.selector;
  const Paths& paths = input.paths();
  const Column<PathNode, uint32_t> order = paths.AlphabeticalOrder();
  std::map<std::pair<uint32_t, std::string_view>, SyncRow> groups;
  ForEachStep(analysis.model(), [&](const StepGraph& step) {
    for (const HostWait& wait : FindHostWaits(step)) {
      const Call& call = step.trace().calls[wait.call];
      const std::string_view name = step.trace().names[call.name];
      if (!Picks(selector, wait.path, name)) continue;
      SyncRow& row = groups.try_emplace({order[wait.path], name}, SyncRow{&paths, wait.path, name}).first->second;
      row.time.Add(call.time.length());
      if (const ScopeSources& sources = analysis.SourcesOf(*step.scope); row.time.max == call.time.length())
        row.source = sources.index().SourceOf(sources.Of(wait.call));
      row.blocking += wait.waited > 0 ? 1 : 0;
      row.waited += wait.waited;
      row.idle += wait.idle;
    }
  });
  return {RowsOf(groups), "total_ns", {}, analysis.model_gaps()};
}

struct LaunchRow {
  const Paths* paths;
  PathId path;
  Nanos call_ns = 0;
  Nanos device_ns = 0;
  int64_t operations = 0;
  int64_t starved = 0;
  Stats queued;
};

void Declare(FieldList<LaunchRow>& f) {
  using Row = LaunchRow;
  f.Add("path", [](const Row& row) { return row.paths->Text(row.path); }, "The span path that launches.", kShown);
  f.Add(
      "count", [](const Row& row) { return row.queued.count; },
      "Its calls that gave the GPU work. A graph's launch counts once.", kShownSum);
  f.Add("starved", &Row::starved, "How many of them the GPU was already waiting for.", kShownSum);
  f.Add("operations", &Row::operations, "The kernels, memcpys and memsets that they launched.", kAdds);
  f.Add("call_ns", &Row::call_ns, kNs, "Host time in those calls.", kShownSum);
  f.Add("device_ns", &Row::device_ns, kNs, "GPU time of their work.", kShownSum);
  f.Add(
      "avg_queued_ns", [](const Row& row) { return row.queued.mean().value_or(0); }, kNs,
      "The mean time from a call's return to the start of its work.", kShown);
  f.Add("max_queued_ns", [](const Row& row) { return row.queued.max.value_or(0); }, kNs, "The longest such time.");
}

QueryRows<LaunchRow> ListLaunches(const QueryInput& input) {
  const DiagnosedAnalysis& analysis = input.analysis;
  const Selector& selector = input.selector;
  const Paths& paths = input.paths();
  const Column<PathNode, uint32_t> order = paths.AlphabeticalOrder();
  std::map<uint32_t, LaunchRow> groups;
  ForEachStep(analysis.model(), [&](const StepGraph& step) {
    for (const Launch& launch : FindLaunches(step)) {
      if (!selector.PicksWithin(launch.path)) continue;
      LaunchRow& row = groups.try_emplace(order[launch.path], LaunchRow{&paths, launch.path}).first->second;
      row.call_ns += step.trace().calls[launch.call].time.length();
      row.device_ns += launch.device_ns;
      row.operations += launch.operations;
      row.starved += launch.starved ? 1 : 0;
      row.queued.Add(launch.queued_ns);
    }
  });
  return {RowsOf(groups), "count", {}, analysis.model_gaps()};
}

}  // namespace

Page LargestShares(const Paths& paths, const std::vector<PathShare>& shares, size_t most) {
  std::vector<ShareRow> rows;
  rows.reserve(shares.size());
  for (const PathShare& share : shares) rows.push_back({share, &paths});
  return PageOf(RowList(std::move(rows)), {.sort = "critical_ns", .limit = most}).value();
}

QueryKind CriticalPathKind() {
  return MakeKind("critical-path", "a cause of the step's length, or work off the path with its slack",
                  ListCriticalPath);
}

QueryKind IdleKind() { return MakeKind("idle", "what a device was waiting for while it was idle", ListIdleTime); }

QueryKind SyncsKind() { return MakeKind("syncs", "a call that waits for the device, under one span path", ListSyncs); }

QueryKind LaunchesKind() {
  return MakeKind("launches", "a span path that launches work, and how often the device was waiting for it",
                  ListLaunches);
}

}  // namespace tracegraph
