#include "analyzer/results/whatif.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>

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

// Null if the scaling picks nothing.
Edit EditFor(const Analysis& analysis, const Scaling& scaling) {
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
  return nullptr;
}

struct StepForecast {
  double weight = 0;  // 0 if the step cannot be replayed.
  bool slow = false;  // A fix makes it a typical step.
  Nanos baseline = 0;
  Nanos predicted = 0;
  std::vector<bool> picked;  // For each scaling.
  Page bottlenecks;
};

// `fixed` are the run's findings. The step's own of the same ids have the edits.
StepForecast ForecastStep(const Analysis& analysis, const std::vector<Scaling>& scalings, const Findings& fixed,
                          double weight) {
  if (analysis.model() == nullptr) return {};
  StepForecast forecast{.weight = weight, .baseline = analysis.WallTime()};
  std::vector<Edit> edits;
  for (const Scaling& scaling : scalings) {
    Edit edit = EditFor(analysis, scaling);
    forecast.picked.push_back(edit != nullptr);
    if (edit) edits.push_back(std::move(edit));
  }
  for (const Finding& finding : fixed.empty() ? Findings() : SpeedFindings(analysis)) {
    const auto same = std::ranges::find(fixed, finding.id, &Finding::id);
    if (same == fixed.end() || std::ranges::count(same->skipped_steps, analysis.lead().first) > 0) continue;
    if (finding.fix) edits.push_back(finding.fix);
    forecast.baseline += finding.outside_ns;
  }
  forecast.slow = std::ranges::any_of(fixed, [&analysis](const Finding& finding) {
    return std::ranges::binary_search(finding.slow_steps, analysis.lead().first);
  });
  const Outcome after = analysis.model()->After(edits, fixed.empty() ? NewOverlap::kFree : NewOverlap::kNone);
  forecast.predicted = after.wall_ns;
  forecast.bottlenecks = LargestShares(analysis.paths(), PathOf(after, analysis.paths()), kBottlenecks);
  ShortenTexts(forecast.bottlenecks, kLongestWhatIfText);
  return forecast;
}

// The mean step, with a periodic cost counted over whole periods.
double MeanOverPeriods(const Analysis& analysis) {
  const RunSeries& series = analysis.series();
  const auto count = static_cast<double>(series.Count());
  double mean = series.TotalTime() / count;
  for (const SlowSteps& slow : series.blocks.empty() ? analysis.patterns().periodic : std::vector<SlowSteps>())
    mean += slow.cost_ns - (slow.extra_ns * static_cast<double>(slow.rows.size()) / count);
  return mean;
}

// A fix of slow steps saves their cost, and the other changes then gain in them what they gain in the rest.
void SetMeans(const Analysis& analysis, std::vector<StepForecast> steps, const Findings& fixed, Forecast& forecast) {
  std::erase_if(steps, [](const StepForecast& step) { return step.weight == 0 || step.slow; });
  double weight = 0;
  double baseline = 0;
  double gain = 0;
  for (const StepForecast& step : steps) weight += step.weight;
  for (const StepForecast& step : steps) {
    baseline += static_cast<double>(step.baseline) * step.weight / weight;
    gain += static_cast<double>(step.baseline - step.predicted) * step.weight / weight;
  }
  if (!steps.empty()) {
    const auto distance = [&](const StepForecast& step) {
      return std::abs(static_cast<double>(step.predicted) - (baseline - gain));
    };
    forecast.bottlenecks = std::ranges::min(steps, {}, distance).bottlenecks;
  }
  if (std::ranges::any_of(fixed, [](const Finding& finding) { return finding.cost_ns.has_value(); })) {
    baseline = MeanOverPeriods(analysis);
    for (const Finding& finding : fixed) gain += static_cast<double>(finding.cost_ns.value_or(0));
  }
  forecast.baseline_ns = std::llround(baseline);
  forecast.predicted_ns = std::max<Nanos>(std::llround(baseline) - std::llround(gain), 0);
  forecast.gain_ns = *forecast.baseline_ns - *forecast.predicted_ns;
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
  f.Add(
      "mean_of", [](const F& forecast) { return If(forecast.mean_of > 0, forecast.mean_of); },
      "With no `--update` or `--updates`: how many steps were replayed. The times are then means for one step.",
      kAdded);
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
  Forecast forecast{.simulated = analysis.simulated(), .steps = ChosenStepsOf(analysis), .scales = scalings};
  forecast.baseline_ns = If(analysis.lead().has_timeline, analysis.WallTime());
  Findings fixed;
  if (analysis.model() != nullptr) {
    TG_ASSIGN_OR_RETURN(fixed, FindingsFor(analysis, fixes));
    for (const Finding& finding : fixed)
      forecast.fixes.push_back({finding.id, finding.assumes, finding.gain_ns.value_or(0)});
    std::vector<StepForecast> steps(analysis.sample().size());
    analysis.ForEachSampled([&](size_t i, const Analysis& step) {
      steps[i] = ForecastStep(step, scalings, fixed, analysis.sample()[i].weight);
    });
    forecast.mean_of = std::ranges::count_if(steps, [](const StepForecast& step) { return step.weight > 0; });
    if (forecast.mean_of == 0) steps = {ForecastStep(analysis, scalings, fixed, 1)};
    for (size_t i = 0; i < scalings.size(); ++i) {
      if (std::ranges::any_of(steps, [i](const StepForecast& step) { return step.weight > 0 && step.picked[i]; }))
        continue;
      return UsageError("nothing_selected",
                        fmt::format("no span or kernel of the update matches {}; query --kind tree lists the spans",
                                    Quote(scalings[i].text)));
    }
    SetMeans(analysis, std::move(steps), fixed, forecast);
  }
  forecast.not_modelled = NotModelled(analysis, fixed);
  forecast.gaps = ShownGaps(AllGaps(analysis));
  return forecast;
}

}  // namespace tracegraph
