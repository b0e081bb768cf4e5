#include "analyzer/results/whatif.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "analyzer/base/error.h"
#include "analyzer/findings/findings.h"
#include "analyzer/findings/gap_list.h"
#include "analyzer/results/queries/queries.h"
#include "analyzer/results/queries/timing.h"

namespace tracegraph {
namespace {

constexpr size_t kBottlenecks = 5;
constexpr size_t kLongestWhatIfText = 300;

bool Picks(const Selector& selector, const Trace& trace, const Edge& edge) {
  if (edge.OnHost()) return selector.PicksWithin(edge.path);
  return edge.cause == Cause::kWork && trace.ops[edge.op].kind == OpKind::kKernel &&
         selector.PicksName(trace.names[trace.ops[edge.op].name]);
}

absl::StatusOr<Edit> EditFor(const DiagnosedAnalysis& analysis, const Scaling& scaling) {
  const Selector selector(analysis.paths(), scaling.text);
  for (const std::vector<StepGraph>& steps : analysis.model()->ranks()) {
    for (const StepGraph& each : steps) {
      if (std::ranges::none_of(each.graph.edges, [&](const Edge& edge) { return Picks(selector, each.trace(), edge); }))
        continue;
      return [selector, factor = scaling.factor](const StepGraph& step, Lags& lags) {
        ForEachLag(step, lags, [&](const Edge& edge, Nanos& lag) {
          if (Picks(selector, step.trace(), edge)) Scale(lag, factor);
        });
      };
    }
  }
  return UsageError("nothing_selected",
                    fmt::format("no span or kernel of the update matches {}; query --kind tree lists the spans",
                                Quote(scaling.text)));
}

absl::StatusOr<Findings> FindingsFor(const DiagnosedAnalysis& analysis, const std::vector<std::string>& fixes) {
  Findings findings = fixes.empty() ? Findings() : analysis.diagnosis().findings;
  std::erase_if(findings, [](const Finding& finding) { return !finding.gain_ns; });
  const auto names = [](const std::string& fix, const Finding& finding) {
    return fix == finding.id || fix == finding.code;
  };
  for (const std::string& fix : fixes) {
    if (std::ranges::any_of(findings, [&](const Finding& finding) { return names(fix, finding); })) continue;
    std::string ids;
    for (const Finding& finding : findings) ids += (ids.empty() ? "" : ", ") + finding.id;
    return UsageError("unknown_finding", fmt::format("the update has no finding {} with a gain to replay; it has {}",
                                                     Quote(fix), ids.empty() ? "none" : ids));
  }
  std::erase_if(findings, [&](const Finding& finding) {
    return std::ranges::none_of(fixes, [&](const std::string& fix) { return names(fix, finding); });
  });
  return findings;
}

std::vector<std::string_view> NotModelled(const Analysis& analysis, const Findings& fixed) {
  std::vector<std::string_view> list = {"contention between kernels that overlap", "changes in clock speed",
                                        "waits that the trace does not show, such as locks",
                                        "overlap with the next update"};
  if (analysis.profiles().size() > 1 || analysis.lead().provenance.world_size > 1)
    list.emplace_back("waiting for other ranks, outside paired collectives");
  if (std::ranges::count(fixed, "sync_drain", &Finding::code) > 0)
    list.emplace_back("host code that needs the values behind a removed wait");
  return list;
}

}  // namespace

void Declare(FieldList<Scaling>& f) {
  f.Add("text", &Scaling::text, "The text that picks spans and kernels.");
  f.Add("factor", &Scaling::factor, "What their times are multiplied by.");
}

void Declare(FieldList<AppliedFix>& f) {
  f.Add("id", &AppliedFix::id, "The finding.");
  f.Add("assumes", &AppliedFix::assumes, "What its fix does, as it was replayed.");
  f.Add("gain_ns", &AppliedFix::gain_ns, kNs, "What that fix would save alone.");
}

void Declare(FieldList<Forecast>& f) {
  using F = Forecast;
  f.Schema("tracegraph/whatif/1");
  f.Add("simulated", &F::simulated, kSimulatedMeaning);
  f.Include(&F::steps);
  f.Add("scales", &F::scales, "The scalings that were applied.");
  f.Add("fixes", &F::fixes, "The fixes that were applied.");
  f.Add("baseline_ns", &F::baseline_ns, kNs,
        "The measured length of the steps, with any time between them that a fix removes.");
  f.Add("predicted_ns", &F::predicted_ns, kNs, "Their length after all the changes; null if they cannot be replayed.");
  f.Add("gain_ns", &F::gain_ns, kNs, "The baseline less the prediction.");
  f.AddAs("bottlenecks", &F::bottlenecks,
          ValueType::ListOf(ValueType::Of(*FindQueryKind("critical-path").value()->row)),
          "The largest parts of the critical path after the changes.");
  f.Add("not_modelled", &F::not_modelled, "Effects that the replay leaves out.");
  f.Add("gaps", &F::gaps, kGapsMeaning);
}

absl::StatusOr<Forecast> WhatIf(const DiagnosedAnalysis& analysis, const std::vector<Scaling>& scalings,
                                const std::vector<std::string>& fixes) {
  const Selection& selection = analysis.selection();
  Forecast forecast{.simulated = analysis.simulated(), .steps = ChosenStepsOf(analysis), .scales = scalings};
  Nanos baseline = analysis.WallTime();

  Findings fixed;
  if (const TimeModel* model = analysis.model()) {
    std::vector<Edit> edits;
    for (const Scaling& scaling : scalings) {
      TG_ASSIGN_OR_RETURN(edits.emplace_back(), EditFor(analysis, scaling));
    }
    TG_ASSIGN_OR_RETURN(fixed, FindingsFor(analysis, fixes));
    for (const Finding& finding : fixed) {
      forecast.fixes.push_back({finding.id, finding.assumes, finding.gain_ns.value_or(0)});
      if (finding.fix) edits.push_back(finding.fix);
      baseline += finding.outside_ns;
    }
    const Outcome after = model->After(edits, fixed.empty() ? NewOverlap::kFree : NewOverlap::kNone);
    forecast.predicted_ns = after.wall_ns;
    forecast.gain_ns = baseline - after.wall_ns;
    forecast.bottlenecks = LargestShares(selection.paths, PathOf(after, selection.paths), kBottlenecks);
    ShortenTexts(forecast.bottlenecks, kLongestWhatIfText);
  }
  forecast.baseline_ns = If(analysis.lead().has_timeline, baseline);
  forecast.not_modelled = NotModelled(analysis, fixed);
  forecast.gaps = ShownGaps(AllGaps(analysis));
  return forecast;
}

}  // namespace tracegraph
