// The kinds `out-of-memory` and `stuck`, for the state of a job at the moment when it went wrong.

#include <algorithm>

#include "analyzer/analysis/sources.h"
#include "analyzer/results/queries/kinds.h"

namespace tracegraph {
namespace {

struct LiveRow {
  int64_t rank = 0;
  LiveMemory live;
};

void Declare(FieldList<LiveRow>& f) {
  using Row = LiveRow;
  f.Add("rank", &Row::rank, kRankMeaning);
  f.Add(
      "by", [](const Row& row) { return row.live.by; }, "How the memory is divided. Each way counts a storage once.",
      kShown);
  f.Add(
      "name", [](const Row& row) { return row.live.name; }, "The category, the module, or the variable that holds it.",
      kShown);
  f.Add("bytes", [](const Row& row) { return row.live.bytes; }, kBytes, "The size of its live storages.", kShown);
  f.Add("storages", [](const Row& row) { return row.live.storages; }, "How many there are.", kShown);
}

QueryRows<LiveRow> ListLiveAtFailure(const QueryInput& input) {
  QueryRows<LiveRow> table;
  for (const Scope& scope : input.selection().scopes) {
    const std::vector<FailedAllocation>& failures = scope.trace().failed_allocations;
    if (failures.empty()) continue;
    for (const LiveMemory& live : std::ranges::max_element(failures, {}, &FailedAllocation::time)->memory.live) {
      if (input.selector.PicksName(live.name)) table.rows.push_back({scope.trace().rank, live});
    }
  }
  return table;
}

struct StuckRow {
  int64_t rank = 0;
  const StuckStep* step = nullptr;
  const StuckThread* thread = nullptr;
  std::optional<SourceLine> source;
  std::vector<std::string> stack;
};

void Declare(FieldList<StuckRow>& f) {
  using Row = StuckRow;
  const auto text = [](const std::string& value) { return value.empty() ? std::nullopt : std::optional(value); };
  f.Add("rank", &Row::rank, kRankMeaning, kShown);
  f.Add("step", [](const Row& row) { return row.step->step; }, "The step that had not ended on that rank.", kShown);
  f.Add("tid", [](const Row& row) { return row.thread->tid; }, "The thread.", kShown);
  f.Add(
      "runs_step", [](const Row& row) { return row.thread->tid == row.step->tid; },
      "Whether the thread began that step.");
  f.Add("ranges", [](const Row& row) { return row.thread->ranges; }, "Its open ranges, the outermost first.", kShown);
  f.Add("source", &Row::source, kSourceMeaning);
  f.Add(
      "at", [](const Row& row) { return row.source ? std::optional(SourceText(*row.source)) : std::nullopt; },
      "The same as text.", kShownIfAnyAdded);
  f.Add("stack", &Row::stack, kStackMeaning);
  f.Add(
      "collective", [text](const Row& row) { return text(row.step->collective); },
      "The last collective that the rank began.", kShown);
  f.Add("group", [text](const Row& row) { return text(row.step->group); }, "That collective's process group.");
  f.Add("sequence", [](const Row& row) { return row.step->sequence; }, "Its number in the group.", kShown);
}

QueryRows<StuckRow> ListStuckThreads(const QueryInput& input) {
  QueryRows<StuckRow> table;
  for (const Scope& scope : input.selection().scopes) {
    const std::optional<StuckStep>& stuck = scope.trace().incidents.stuck;
    if (!stuck) continue;
    const StuckStep& step = *stuck;
    const SourceIndex& index = input.analysis.SourcesOf(scope).index();
    for (const StuckThread& thread : step.threads) {
      const SourceId stack = index.Of(thread.stack);
      table.rows.push_back({scope.trace().rank, &step, &thread, index.SourceOf(stack), index.Texts(stack)});
    }
  }
  return table;
}

}  // namespace

QueryKind OutOfMemoryKind() {
  return MakeKind("out-of-memory", "a category, module or holder of what was live when an allocation failed",
                  ListLiveAtFailure);
}

QueryKind StuckKind() { return MakeKind("stuck", "a thread of a step that never ended", ListStuckThreads); }

}  // namespace tracegraph
