// The kinds `sources` and `compilations`, which name lines of the user's code.
#include <map>

#include "analyzer/analysis/stack_costs.h"
#include "analyzer/results/queries/kinds.h"

namespace tracegraph {
namespace {

using schema::ThreadState;

struct SourceRow {
  SourceLine source;
  std::optional<Nanos> host_ns;
  std::optional<Nanos> kernel_ns;
  int64_t kernels = 0;
  std::map<ThreadState, Nanos> states;
  // The stack that has most of its time.
  const SourceIndex* index = nullptr;
  SourceId stack;
  Nanos most = -1;
};

void Declare(FieldList<SourceRow>& f) {
  using Row = SourceRow;
  f.Add(
      "file", [](const Row& row) { return row.source.file; }, "The source file. Without debug information, the binary.",
      kShown);
  f.Add(
      "line", [](const Row& row) { return row.source.line; },
      "The line. PyTorch's profiler gives the first line of the function.", kShownRising);
  f.Add("function", [](const Row& row) { return row.source.function; }, "The function.", kShown);
  f.Add(
      "host_ns", &Row::host_ns, kNs,
      "Time in which this is the innermost line of the user's code, on the threads that run the steps. In a dump it is "
      "sampled. For native code it is the time of the line's CUDA calls and its ranges' own time.",
      kShownSum);
  f.Add(
      "state",
      [](const Row& row) {
        const auto most = std::ranges::max_element(row.states, {}, [](const auto& entry) { return entry.second; });
        return most != row.states.end() ? If(most->first != ThreadState::kUnknown, most->first) : std::nullopt;
      },
      "What the thread did for most of that time, where it was sampled.", kShownIfAny);
  f.Add(
      "kernels", [](const Row& row) { return If(row.kernel_ns.has_value(), row.kernels); },
      "How many kernels it launched.", kShownIfAny);
  f.Add("kernel_ns", &Row::kernel_ns, kNs,
        "Their time. A backward kernel counts for its forward line, where that is known.", kShownSum);
  f.Add(
      "stack", [](const Row& row) { return row.index->Texts(row.stack); },
      "The stack that has most of its time, the innermost frame first.");
}

// `--select` names a span path, whose time is then all that counts, or else a file or a function.
QueryRows<SourceRow> ListSources(const QueryInput& input) {
  const Selector& selector = input.selector;
  const bool by_path =
      !selector.picks_all() && (selector.Is(kNoSpanName) ||
                                std::ranges::any_of(input.paths().nodes().ids(),
                                                    [&](PathId id) { return selector.Is(input.paths().Name(id)); }) ||
                                input.paths().Find(selector.text()));
  const auto picked = [&](PathId path) {
    return !by_path || selector.PicksWithin(path) || (path == Paths::kRoot && selector.Is(kNoSpanName));
  };
  std::map<SourceLine, SourceRow> rows;
  bool sampled = false;
  for (const Scope& scope : input.selection().scopes) {
    const ScopeSources& sources = input.analysis.SourcesOf(scope);
    if (sources.index().empty()) continue;
    sampled |= sources.index().sampled();
    for (const auto& [stack, cost] : CostsByStack(scope, sources, picked)) {
      const std::optional<SourceLine> source = sources.index().SourceOf(stack);
      if (!source) continue;
      SourceRow& row = rows.try_emplace(*source, SourceRow{*source}).first->second;
      Nanos host = 0;
      for (const auto& [state, time] : cost.host) {
        row.states[state] += time;
        host += time;
      }
      row.host_ns = row.host_ns.value_or(0) + host;
      if (scope.trace().device_tracing) row.kernel_ns = row.kernel_ns.value_or(0) + cost.kernel_ns;
      row.kernels += cost.kernels;
      if (host + cost.kernel_ns > row.most)
        std::tie(row.index, row.stack, row.most) = std::tuple(&sources.index(), stack, host + cost.kernel_ns);
    }
  }
  QueryRows<SourceRow> table{
      .gaps = sampled ? GapIf(rows.empty(), input.analysis, gap::kNoSamples, "no stack sample of your code fell there")
                      : GapIf(rows.empty(), input.analysis, gap::kNoSources, "no stacks were recorded there")};
  Nanos host = 0;
  Nanos kernels = 0;
  for (const auto& [source, row] : rows) {
    if (!by_path && !selector.PicksName(source.file) && !selector.PicksName(source.function)) continue;
    table.rows.push_back(row);
    host = std::max(host, row.host_ns.value_or(0));
    kernels = std::max(kernels, row.kernel_ns.value_or(0));
  }
  table.sort = kernels > host ? "kernel_ns" : "host_ns";
  return table;
}

enum class CompileEvent : uint8_t { kCompilation, kRecompilation, kGraphBreak };
constexpr auto EnumNames(CompileEvent /*tag*/) { return schema::Names("compilation", "recompilation", "graph_break"); }

struct CompilationRow {
  CompileEvent event{};
  SourceLine source;
  std::string reason;
  int64_t rank = 0;
  std::optional<int64_t> step;
  std::optional<Nanos> duration_ns;
};

void Declare(FieldList<CompilationRow>& f) {
  using Row = CompilationRow;
  f.Add("event", &Row::event, "What torch.compile did.", kShown);
  f.Add("step", &Row::step, "The step in which it compiled, from the whole run. 0 is before the first.", kShownRising);
  f.Add("duration_ns", &Row::duration_ns, kNs, "How long that took.", kShownSum);
  f.Add("where", [](const Row& row) { return SourceText(row.source); }, "`source`, in short.", kShown);
  f.Add("source", &Row::source, "The compiled function, or the line of the break.");
  f.Add(
      "reason", [](const Row& row) { return NonEmpty(row.reason); },
      "The guard that failed, or what could not be compiled.", kShown);
  f.Add("rank", &Row::rank, kRankMeaning, kRising);
}

QueryRows<CompilationRow> ListCompilations(const QueryInput& input) {
  using enum CompileEvent;
  std::vector<CompilationRow> rows;
  for (const Scope& scope : input.selection().scopes) {
    const Trace& trace = scope.trace();
    for (const Compilation& each : trace.compilations)
      rows.push_back({each.again ? kRecompilation : kCompilation, each.source, each.reason, trace.rank, each.step,
                      each.duration_ns});
    for (const GraphBreak& each : trace.graph_breaks)
      rows.push_back({kGraphBreak, each.source, each.reason, trace.rank});
  }
  const bool none = rows.empty();
  std::erase_if(rows, [&selector = input.selector](const CompilationRow& row) {
    return !selector.Is(schema::NameOf(row.event)) && !selector.PicksName(row.source.file) &&
           !selector.PicksName(row.source.function);
  });
  return {.rows = std::move(rows),
          .gaps = GapIf(none, input.analysis, gap::kNoCompilations, "no compilations recorded")};
}

}  // namespace

QueryKind SourcesKind() {
  return MakeKind("sources", "a line of the user's code, with its host time and its kernels", ListSources);
}

QueryKind CompilationsKind() {
  return MakeKind("compilations", "a compilation by torch.compile, or a graph break", ListCompilations);
}

}  // namespace tracegraph
