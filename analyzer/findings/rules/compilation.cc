// torch.compile compiles a function again and again, or leaves parts of one to Python.
#include <map>
#include <set>

#include "analyzer/findings/rule.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

// A second compilation is usual: it makes a size dynamic. So is a third, for evaluation.
constexpr int64_t kUsualRecompilations = 2;
constexpr size_t kWidestReason = 120;

struct Recompiled {
  int64_t count = 0;
  Nanos time = 0;
  Nanos steady_ns = 0;  // The part in steps that the run is judged by.
  std::set<int64_t> steps;
  const Compilation* last = nullptr;
};

Recompiled RecompiledOn(const Trace& trace, const RunSeries& series) {
  Recompiled all;
  std::map<SourceLine, Recompiled> by_function;
  for (const Compilation& each : trace.compilations) {
    if (!each.again) continue;
    Recompiled& own = by_function[each.source];
    for (Recompiled* sum : {&all, &own}) {
      ++sum->count;
      sum->time = SaturatingSum(sum->time, each.duration_ns);
      sum->last = &each;
    }
    if (std::ranges::binary_search(series.steps, each.step, {}, &RunStep::number)) {
      all.steady_ns = SaturatingSum(all.steady_ns, each.duration_ns);
      all.steps.insert(each.step);
    }
  }
  const auto worst = std::ranges::max_element(by_function, {}, [](const auto& entry) { return entry.second.count; });
  if (worst == by_function.end() || (worst->second.count <= kUsualRecompilations && all.steady_ns == 0)) return {};
  all.last = worst->second.last;
  return all;
}

Findings FindRecompiles(const RuleInput& c) {
  const RunSeries& series = c.analysis.series();
  Recompiled worst;
  for (const Scope& scope : c.analysis.selection().scopes) {
    Recompiled own = RecompiledOn(scope.trace(), series);
    if (own.time > worst.time) worst = std::move(own);
  }
  if (worst.last == nullptr) return {};
  const std::string& reason = worst.last->reason;
  Finding finding{
      .code = "recompiles",
      .source = worst.last->source,
      .message = fmt::format(
          "torch.compile recompiled {}, for {} in all, mostly {}{}", Counted(worst.count, "time"),
          FormatDuration(worst.time), SourceText(worst.last->source),
          reason.empty() ? "" : ". The check that failed last: " + schema::Printable(Shorten(reason, kWidestReason))),
      .advice =
          "Pass values that change as tensors, mark sizes that change with torch._dynamo.mark_dynamic, or pad "
          "them to a few lengths",
      .query = {.kind = "compilations"},
      .evidence = {{"count", worst.count}, {"compile_ns", worst.time}, {"reason", reason}},
      .slow_steps = {worst.steps.begin(), worst.steps.end()}};
  if (Holds(reason, "grad_mode") || Holds(reason, ".training"))
    finding.advice =
        "Evaluation needs a graph of its own, and pays for it once. Run it once during warm-up to move the cost";
  // Recompilations that stop during warm-up cost a long run nothing, but the code may have fallen back to eager.
  if (worst.steady_ns == 0) return {finding};
  finding.assumes = "nothing is compiled after warm-up";
  finding.cost_ns = worst.steady_ns / series.Count();
  return {finding};
}

Findings FindGraphBreaks(const RankInput& c) {
  const std::vector<GraphBreak>& breaks = c.trace().graph_breaks;
  if (breaks.empty()) return {};
  return {
      {.code = "graph_breaks",
       .source = breaks.front().source,
       .message = fmt::format("torch.compile breaks its graph {}in {}: {}",
                              breaks.size() > 1 ? fmt::format("at {} lines, first ", breaks.size()) : "",
                              SourceText(breaks.front().source),
                              schema::Printable(Shorten(breaks.front().reason, kWidestReason))),
       .advice = "Nothing is fused across a break, and Python runs there. Move that code out of the compiled function",
       .query = {.kind = "compilations", .select = "graph_break"},
       .evidence = {{"count", std::ssize(breaks)}},
       .weight = static_cast<double>(breaks.size())}};
}

}  // namespace

Rule RecompilesRule() { return {.find = FindRecompiles, .category = Category::kSpeed, .basis = Basis::kRun}; }

Rule GraphBreaksRule() { return {.find = FindGraphBreaks, .category = Category::kSpeed, .basis = Basis::kEvents}; }

}  // namespace tracegraph
