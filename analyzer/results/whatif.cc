#include "analyzer/results/whatif.h"

#include <algorithm>

#include "analyzer/findings/findings.h"
#include "analyzer/findings/gap_list.h"
#include "analyzer/results/queries/timing.h"
#include "analyzer/results/summary_parts.h"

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

Json NotModelled(const Selection& selection, const Findings& fixed) {
  Json list = {"contention between kernels that overlap", "changes in clock speed",
               "waits that the trace does not show, such as locks", "overlap with the next update"};
  if (selection.scopes.size() > 1 || selection.scopes.front().trace().provenance.world_size > 1)
    list.push_back("waiting for other ranks, outside paired collectives");
  if (std::ranges::count(fixed, "sync_drain", &Finding::code) > 0)
    list.push_back("host code that needs the values behind a removed wait");
  return list;
}

}  // namespace

absl::StatusOr<Json> WhatIf(const DiagnosedAnalysis& analysis, const std::vector<Scaling>& scalings,
                            const std::vector<std::string>& fixes) {
  const Selection& selection = analysis.selection();
  const TimeModel* model = analysis.model();
  Nanos baseline = 0;
  for (const Scope& scope : selection.scopes) baseline = std::max(baseline, scope.windows().length());
  std::vector<Edit> edits;
  Json scalings_json = Json::array();
  for (const Scaling& scaling : scalings) {
    scalings_json.push_back({{"text", scaling.text}, {"factor", scaling.factor}});
    if (model == nullptr) continue;
    TG_ASSIGN_OR_RETURN(edits.emplace_back(), EditFor(analysis, scaling));
  }
  TG_ASSIGN_OR_RETURN(const Findings fixed, model != nullptr ? FindingsFor(analysis, fixes) : Findings());
  Json fixes_json = Json::array();
  for (const Finding& finding : fixed) {
    fixes_json.push_back({{"id", finding.id}, {"assumes", finding.assumes}, {"gain_ns", OrNull(finding.gain_ns)}});
    if (finding.fix) edits.push_back(finding.fix);
    baseline += finding.outside_ns;
  }

  std::optional<Nanos> predicted;
  Json bottlenecks = Json::array();
  if (model != nullptr) {
    const Outcome after = model->After(edits, fixed.empty() ? NewOverlap::kFree : NewOverlap::kNone);
    predicted = after.wall_ns;
    bottlenecks =
        PageOf(SharesTable(selection.paths, PathOf(after, selection.paths)), {.limit = kBottlenecks}).value().rows;
    ShortenTexts(bottlenecks, kLongestWhatIfText);
  }

  const std::span<const Step> steps = selection.scopes.front().steps();
  Json document = NewDocument("whatif");
  document.update({{"simulated", IsSimulated(selection)},
                   {"update", steps.front().number},
                   {"update_count", steps.size()},
                   {"scales", scalings_json},
                   {"fixes", fixes_json},
                   {"baseline_ns", If(selection.scopes.front().trace().has_timeline, baseline)},
                   {"predicted_ns", OrNull(predicted)},
                   {"gain_ns", If(predicted.has_value(), baseline - predicted.value_or(0))},
                   {"bottlenecks", bottlenecks},
                   {"not_modelled", NotModelled(selection, fixed)},
                   {"gaps", GapsJson(AllGaps(analysis))}});
  return document;
}

}  // namespace tracegraph
