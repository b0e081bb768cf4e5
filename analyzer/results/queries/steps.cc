// The kind `updates`.

#include "analyzer/results/queries/kinds.h"

namespace tracegraph {
namespace {

struct StepRow : Step {
  int64_t rank = 0;
  bool selected = false;
};

void Declare(FieldList<StepRow>& f) {
  using Row = StepRow;
  f.Add("number", &Row::number, "The step's number, as `--step` takes it.", kShownRising);
  f.Add("rank", &Row::rank, kRankMeaning, kShownRising);
  f.Add("state", &Row::state, "What was recorded of it, and whether it is whole.", kShown);
  f.Add("start_ns", [](const Row& row) { return row.host.start; }, kNs, "When it began on the host.", kShownRising);
  f.Add("host_ns", [](const Row& row) { return row.host.length(); }, kNs, "Its time on the host.", kShownSum);
  f.Add(
      "wall_ns", [](const Row& row) { return row.window ? std::optional(row.window->length()) : std::nullopt; }, kNs,
      "Its length with its GPU work; null unless all its events were recorded.", kShown);
  f.Add(
      "kind", [](const Row& row) { return row.work.kind; }, "What kind of work it does, where the trace shows that.",
      kShownIfAnyAdded);
  f.Add("requests", [](const Row& row) { return row.work.requests; }, "How many requests it serves.", kShownIfAnyAdded);
  f.Add("tokens", [](const Row& row) { return row.work.tokens; }, "How many tokens it processes.", kShownIfAnyAdded);
  f.Add("samples", [](const Row& row) { return row.work.samples; }, "How many samples it processes.", kShownIfAnyAdded);
  f.Add(
      "chores", [](const Row& row) { return NonEmpty(row.work.ChoresText()); },
      "What else `--torch` saw in it: `evaluation`, `checkpoint` or `loader_start`, with spaces between.",
      kShownIfAnyAdded);
  f.Add(
      "idle_ns", [](const Row& row) { return If(row.work.serves(), row.idle_ns); }, kNs,
      "How long a server then waited for requests. That is in neither of its times.", kShownIfAnyAdded);
  f.Add("scheduler_wait_ns", &Row::scheduler_wait_ns, kNs,
        "How long the GPU idles between a serving engine's mark and the next.", kAdded);
  f.Add("selected", &Row::selected, "It is one of the analysed steps.", kShown);
}

QueryRows<StepRow> ListSteps(const QueryInput& input) {
  std::vector<StepRow> rows;
  for (const RankProfile* rank : input.analysis.profiles()) {
    const std::span<const Step> chosen = rank->chosen();
    for (const Step& step : rank->list.steps) {
      const bool of_kind = step.work.kind && input.selector.PicksName(schema::NameOf(*step.work.kind));
      if (rank->has_timeline && (of_kind || input.selector.PicksName(schema::NameOf(step.state))))
        rows.push_back({step, rank->rank, &chosen.front() <= &step && &step <= &chosen.back()});
    }
  }
  return {std::move(rows), "number"};
}

}  // namespace

QueryKind StepsKind() { return MakeKind("updates", "a step, with its state and times", ListSteps); }

}  // namespace tracegraph
