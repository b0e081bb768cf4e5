#include "analyzer/results/whatif.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analyzer/base/error.h"
#include "analyzer/base/optional.h"
#include "analyzer/findings/findings.h"
#include "analyzer/findings/gap_list.h"
#include "analyzer/results/queries/queries.h"
#include "analyzer/results/queries/timing.h"

namespace tracegraph {
namespace {

constexpr size_t kBottlenecks = 5;
constexpr size_t kLongestWhatIfText = 300;

struct StepForecast {
  double weight = 0;  // 0 if the step cannot be replayed.
  bool slow = false;  // A fix makes it a typical step.
  Nanos baseline = 0;
  Nanos predicted = 0;
  Nanos low = 0;
  Nanos high = 0;
  std::vector<AppliedScaling> scalings;  // Their edits must not be called.
  std::vector<bool> applies;             // For each fix that is tried.
  bool lacks_peaks = false;
  StepLimits limits;
  Page bottlenecks;
};

// `fixed` are the run's findings. The step's own of the same ids have the edits.
Findings OwnFindings(const Analysis& analysis, const Findings& fixed) {
  Findings own = fixed.empty() ? Findings() : SpeedFindings(analysis);
  std::erase_if(own, [&](const Finding& finding) {
    const auto same = std::ranges::find(fixed, finding.id, &Finding::id);
    return same == fixed.end() || std::ranges::count(same->skipped_steps, analysis.lead().first) > 0;
  });
  return own;
}

// Changes to the host's own code are replayed as they are asked for, since that code may be the wait for a producer.
Producer FloorFor(const Analysis& analysis, const WhatIfRequest& request, const StepForecast& step,
                  const Findings& own) {
  const bool changes_host = std::ranges::any_of(own, [](const Finding& finding) { return !finding.best; }) ||
                            std::ranges::any_of(step.scalings, [](const AppliedScaling& each) {
                              return each.picks_producer || (each.edit && !each.picks_work);
                            });
  if (changes_host && request.tries.empty()) return {};
  return analysis.forecaster().Floor(changes_host || std::ranges::count(request.tries, Fix::kPrefetch) > 0);
}

StepForecast ForecastStep(const Analysis& analysis, const WhatIfRequest& request, const Findings& fixed,
                          double weight) {
  if (analysis.model() == nullptr) return {};
  const Forecaster& forecaster = analysis.forecaster();
  StepForecast forecast{.weight = weight, .baseline = analysis.WallTime()};
  for (const Scaling& scaling : request.scalings) forecast.scalings.push_back(ApplyScaling(analysis, scaling));
  for (const Fix fix : request.tries) {
    forecast.applies.push_back(forecaster.Applies(KindOf(fix).model));
    forecast.lacks_peaks |= forecaster.LacksPeaks(KindOf(fix).model);
  }
  const Findings own = OwnFindings(analysis, fixed);
  for (const Finding& finding : own) forecast.baseline += finding.outside_ns;
  forecast.slow = std::ranges::any_of(fixed, [&analysis](const Finding& finding) {
    return std::ranges::binary_search(finding.slow_steps, analysis.lead().first);
  });
  const Producer floor = FloorFor(analysis, request, forecast, own);
  const bool only_scales = fixed.empty() && request.tries.empty();
  const auto replay = [&](Case which) {
    std::vector<Edit> edits = forecaster.EditsOf(request.tries, which);
    for (const AppliedScaling& scaling : forecast.scalings) edits.push_back(scaling.edit);
    for (const Finding& finding : own) edits.push_back(EditOf(finding, which));
    std::erase(edits, nullptr);
    return analysis.model()->After(edits, only_scales ? NewOverlap::kFree : NewOverlap::kNone,
                                   which == Case::kExpected);
  };
  const Outcome after = replay(Case::kExpected);
  // Scaling by name asks what the replay gives, so a producer only raises the top of its range.
  const bool by_name = only_scales && std::ranges::none_of(request.scalings, [](const Scaling& each) {
                         return each.text.starts_with(kClassPrefix);
                       });
  forecast.predicted = std::max(after.wall_ns, by_name ? 0 : floor.busy_ns);
  forecast.low =
      only_scales ? forecast.predicted : std::clamp(replay(Case::kBest).wall_ns, floor.busy_ns, forecast.predicted);
  forecast.high = std::max({only_scales ? 0 : replay(Case::kWorst).wall_ns, forecast.predicted, floor.busy_ns});
  forecaster.AddLimits(after, floor, weight, forecast.limits);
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
  double below = 0;
  double above = 0;
  StepLimits limits;
  for (const StepForecast& step : steps) weight += step.weight;
  for (const StepForecast& step : steps) {
    baseline += static_cast<double>(step.baseline) * step.weight / weight;
    gain += static_cast<double>(step.baseline - step.predicted) * step.weight / weight;
    below += static_cast<double>(step.predicted - step.low) * step.weight / weight;
    above += static_cast<double>(step.high - step.predicted) * step.weight / weight;
    for (const auto& [name, time] : step.limits) limits[name] += time;
  }
  if (!steps.empty()) {
    const auto distance = [&](const StepForecast& step) {
      return std::abs(static_cast<double>(step.predicted) - (baseline - gain));
    };
    forecast.bottlenecks = std::ranges::min(steps, {}, distance).bottlenecks;
  }
  if (std::ranges::any_of(fixed, [](const Finding& finding) { return finding.cost_ns.has_value(); })) {
    baseline = MeanOverPeriods(analysis);
    for (const Finding& finding : fixed) {
      gain += static_cast<double>(finding.cost_ns.value_or(0));
      above += factor::kLeftOfACeiling * static_cast<double>(finding.cost_ns.value_or(0));
    }
  }
  forecast.baseline_ns = std::llround(baseline);
  forecast.predicted_ns = std::max<Nanos>(std::llround(baseline) - std::llround(gain), 0);
  forecast.predicted_low_ns = std::max<Nanos>(*forecast.predicted_ns - std::llround(below), 0);
  forecast.predicted_high_ns = *forecast.predicted_ns + std::llround(above);
  forecast.gain_ns = *forecast.baseline_ns - *forecast.predicted_ns;
  forecast.limit = NonEmpty(LargestLimit(limits));
}

absl::Status CheckScalings(const std::vector<Scaling>& scalings, const std::vector<StepForecast>& steps, Gaps& gaps) {
  for (size_t i = 0; i < scalings.size(); ++i) {
    const auto any = [&](const auto& holds) {
      return std::ranges::any_of(
          steps, [&](const StepForecast& step) { return step.weight > 0 && std::invoke(holds, step.scalings[i]); });
    };
    const std::string& text = scalings[i].text;
    const bool names_a_class = schema::ParseEnum<schema::KernelClass>(Lowered(text)).has_value();
    if (!any([](const AppliedScaling& each) { return each.edit != nullptr; })) {
      std::string hint = text.starts_with(kClassPrefix) ? "query --kind classes lists the classes"
                                                        : "query --kind tree lists the spans";
      if (names_a_class) hint = fmt::format("for the kernels of that class, write {}{}", kClassPrefix, Lowered(text));
      return UsageError("nothing_selected",
                        fmt::format("no span or kernel of the step matches {}; {}", Quote(text), hint));
    }
    if (!any(&AppliedScaling::picks_work) && (names_a_class || any(&AppliedScaling::picks_launching_spans)))
      gaps.Add(gap::kNoKernelMatches,
               fmt::format("{} matches no kernel, so only the host time of its spans is scaled", Quote(text)));
  }
  return absl::OkStatus();
}

std::vector<TriedFix> TriedFixes(const std::vector<Fix>& tries, const std::vector<StepForecast>& steps,
                                 const Forecast& forecast) {
  constexpr Nanos kLittleOneIn = 33;
  std::vector<TriedFix> tried;
  for (size_t i = 0; i < tries.size(); ++i) {
    TriedFix& row = tried.emplace_back(TriedFix{tries[i]});
    row.applies =
        std::ranges::any_of(steps, [i](const StepForecast& step) { return step.weight > 0 && step.applies[i]; });
    if (!forecast.gain_ns) continue;
    if (!row.applies) {
      row.note = KindOf(row.fix).why_nothing;
    } else if (*forecast.gain_ns < forecast.baseline_ns.value_or(0) / kLittleOneIn && forecast.limit) {
      row.note = fmt::format("{}, since the step is limited by {}",
                             *forecast.gain_ns < 0 ? "it only adds to the host's work" : "the gain is hidden",
                             *forecast.limit);
    }
  }
  return tried;
}

absl::StatusOr<Findings> FindingsFor(const DiagnosedAnalysis& analysis, const std::vector<std::string>& fixes) {
  Findings findings = fixes.empty() ? Findings() : analysis.diagnosis().findings;
  std::erase_if(findings, [](const Finding& finding) { return !finding.gain_ns; });
  // A finding without a subject has its code for an id, and then that word names it alone.
  std::set<std::string> all_ids;
  for (const Finding& finding : findings) all_ids.insert(finding.id);
  const auto names = [&all_ids](const std::string& fix, const Finding& finding) {
    return fix == (all_ids.contains(fix) ? std::string_view(finding.id) : finding.code);
  };
  for (const std::string& fix : fixes) {
    if (std::ranges::any_of(findings, [&](const Finding& finding) { return names(fix, finding); })) continue;
    std::string ids;
    for (const Finding& finding : findings) ids += (ids.empty() ? "" : ", ") + finding.id;
    return UsageError("unknown_finding", fmt::format("the step has no finding {} with a gain to replay; it has {}",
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
                                        "overlap with the next step"};
  if (analysis.profiles().size() > 1 || analysis.lead().provenance.world_size > 1)
    list.emplace_back("waiting for other ranks, outside paired collectives");
  if (std::ranges::count(fixed, "sync_drain", &Finding::code) > 0)
    list.emplace_back("host code that needs the values behind a removed wait");
  return list;
}

}  // namespace

void Declare(FieldList<TriedFix>& f) {
  f.Add("try", &TriedFix::fix, "The fix.");
  f.Add("applies", &TriedFix::applies, "It has something to change in the steps.");
  f.Add("assumes", [](const TriedFix& row) { return KindOf(row.fix).assumes; }, "What it does, as it was replayed.");
  f.Add("note", &TriedFix::note, "Where little or nothing is gained: why it does not apply, or what hides the gain.");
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
      "With no `--step` or `--steps`: how many steps were replayed. The times are then means for one step.", kAdded);
  f.Add("scales", &F::scales, "The scalings that were applied.");
  f.Add("fixes", &F::fixes, "The fixes that were applied.");
  f.Add("tries", &F::tries, "The fixes of `--try`.", kAdded);
  f.Add("predicted_low_ns", &F::predicted_low_ns, kNs, "The shortest likely time, which is the ceiling of the gain.",
        kAdded);
  f.Add("predicted_high_ns", &F::predicted_high_ns, kNs, "The longest likely time.", kAdded);
  f.Add("limit", &F::limit, "What would then take most of the step, in words.", kAdded);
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

absl::StatusOr<Forecast> WhatIf(const DiagnosedAnalysis& analysis, const WhatIfRequest& request) {
  Forecast forecast{.simulated = analysis.simulated(), .steps = ChosenStepsOf(analysis), .scales = request.scalings};
  forecast.baseline_ns = If(analysis.lead().has_timeline, analysis.WallTime());
  Findings fixed;
  Gaps gaps;
  std::vector<StepForecast> steps;
  if (analysis.model() != nullptr) {
    TG_ASSIGN_OR_RETURN(fixed, FindingsFor(analysis, request.fixes));
    for (const Finding& finding : fixed)
      forecast.fixes.push_back({finding.id, finding.assumes, finding.gain_ns.value_or(0)});
    steps.resize(analysis.sample().size());
    analysis.ForEachSampled([&](size_t i, const Analysis& step) {
      steps[i] = ForecastStep(step, request, fixed, analysis.sample()[i].weight);
    });
    forecast.mean_of = std::ranges::count_if(steps, [](const StepForecast& step) { return step.weight > 0; });
    if (forecast.mean_of == 0) steps = {ForecastStep(analysis, request, fixed, 1)};
    TG_RETURN_IF_ERROR(CheckScalings(request.scalings, steps, gaps));
    if (std::ranges::any_of(steps, &StepForecast::lacks_peaks)) {
      gaps.Add(gap::kUnknownTensorCores, "the GPU is not known, so neither is the speed of its tensor cores");
    } else {
      SetMeans(analysis, steps, fixed, forecast);
    }
  }
  forecast.tries = TriedFixes(request.tries, steps, forecast);
  forecast.not_modelled = NotModelled(analysis, fixed);
  std::vector<Gap> all = gaps.all();
  std::ranges::move(AllGaps(analysis), std::back_inserter(all));
  forecast.gaps = ShownGaps(all);
  return forecast;
}

}  // namespace tracegraph
