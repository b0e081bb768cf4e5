#include "analyzer/findings/locate.h"

#include "analyzer/findings/rule.h"

namespace tracegraph {
namespace {

using schema::ThreadState;

// What a fix changes on the critical path counts. A removed wait has no length of its own, so its call's counts.
std::optional<Blame> BlameFor(const Analysis& analysis, const Edit& fix) {
  const std::span<const StepGraph> steps = analysis.model()->slowest();
  const ScopeSources& sources = analysis.SourcesOf(*steps.front().scope);
  if (sources.index().empty()) return std::nullopt;
  SourceTally critical(sources);
  SourceTally waits(sources);
  for (const StepGraph& step : steps) {
    Lags lags = MeasuredLags(step.graph);
    fix(step, lags);
    for (const auto& [edge, length] : step.measured.critical_path) {
      if (!edge->to) continue;
      const auto row = static_cast<size_t>(edge - step.graph.edges.data());
      if (lags[row] != kRemovedEdge && lags[row] < step.graph.lags[row]) critical.Add(step, *edge, length);
    }
    for (size_t row = 0; row < lags.size(); ++row) {
      const CallId call = step.graph.edges[row].call;
      if (lags[row] == kRemovedEdge && call) waits.Add(sources.Of(call), step.trace().calls[call].time.length());
    }
  }
  const std::optional<Blame> of_waits = waits.Heaviest();
  return of_waits ? of_waits : critical.Heaviest();
}

}  // namespace

std::string_view WordsForState(ThreadState state) {
  return schema::Names("", "", ", sleeping", ", in I/O", ", waiting",
                       ", collecting garbage")[static_cast<size_t>(state)];
}

const char* AdviceForState(ThreadState state) {
  switch (state) {
    case ThreadState::kSleeping:
      return "Remove the sleep, or move it to another thread";
    case ThreadState::kIo:
      return "Read or write less often, or on another thread";
    case ThreadState::kWaiting:
      return "That line waits for a lock, a queue or another thread. Start that work earlier, or give it more workers";
    case ThreadState::kGc:
      return "Call gc.freeze() after start-up, or turn the collector off and run it every few hundred steps";
    default:
      return "Make that code faster, run it less often, or move it to another process";
  }
}

std::optional<SourceLine> SourceOfOwnTime(const Analysis& analysis, PathId path) {
  const Edit removed = [path](const StepGraph& step, Lags& lags) {
    ForEachLag(step, lags, [path](const Edge& edge, Nanos& lag) { lag = edge.path == path ? 0 : lag; });
  };
  const std::optional<Blame> blame = analysis.model() != nullptr ? BlameFor(analysis, removed) : std::nullopt;
  return blame ? blame->source : analysis.SourceOf(path);
}

void Locate(const Analysis& analysis, Finding& finding) {
  if (finding.source) return;
  const std::optional<Blame> blame =
      finding.fix && analysis.model() != nullptr ? BlameFor(analysis, finding.fix) : std::nullopt;
  finding.source = blame ? blame->source : analysis.SourceOf(finding.path);
  if (!blame || !blame->on_host || !finding.in_host_code) return;
  const std::string part =
      blame->few_samples ? "its few stack samples are" : FormatPercent(blame->share, 1) + " of that is";
  finding.message +=
      fmt::format("; {} in {}{}{}", part, SourceText(blame->source),
                  blame->within ? ", mostly under " + SourceText(*blame->within) : "", WordsForState(blame->state));
  if (finding.asks_what_runs) finding.advice = AdviceForState(blame->state);
  finding.query = {
      .kind = "sources",
      .select = finding.path == Paths::kRoot ? std::string(kNoSpanName) : SelectText(analysis.paths(), finding.path),
      .sort = "host_ns"};
  if (blame->state != ThreadState::kUnknown)
    finding.evidence.emplace_back("state", std::string(schema::NameOf(blame->state)));
}

}  // namespace tracegraph
