#include "analyzer/findings/findings.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <tuple>

#include "analyzer/base/parallel.h"
#include "analyzer/findings/gap_list.h"
#include "analyzer/findings/locate.h"
#include "analyzer/findings/rules.h"

namespace tracegraph {
namespace {

// The hash is FNV-1a. Scripts rely on finding ids, so this must not change.
std::string IdOf(const Finding& finding) {
  if (finding.subject.empty()) return std::string(finding.code);
  uint32_t hash = 2166136261U;
  for (const char c : finding.subject) hash = (hash ^ static_cast<uint8_t>(c)) * 16777619U;
  return fmt::format("{}-{:08x}", finding.code, hash);
}

// Returns false if the gain is too small to report.
bool Weigh(const RuleInput& c, Finding& finding) {
  if (finding.cost_ns) {
    finding.gain_ns = finding.gain_high_ns = finding.cost_ns;
    finding.gain_low_ns = std::llround((1 - factor::kLeftOfACeiling) * static_cast<double>(*finding.cost_ns));
    return static_cast<double>(*finding.cost_ns * kLeastGainOneIn) >=
           c.analysis.series().TotalTime() / static_cast<double>(c.analysis.series().Count());
  }
  if (!finding.fix && finding.outside_ns == 0) return true;
  const auto gain = [&](Case which) {
    const Edit edit = EditOf(finding, which);
    const Nanos replayed = edit ? c.model().GainOf(edit) : 0;
    if (!finding.best) return finding.outside_ns + replayed;
    return std::max<Nanos>(
        std::min(replayed, c.model().wall_ns() - c.analysis.forecaster().Floor(/*more_workers=*/false).busy_ns), 0);
  };
  const Nanos expected = finding.gain_ns.emplace(gain(Case::kExpected));
  if (expected < c.least() && finding.owned_ns <= c.large()) return false;
  if (expected < c.least() && finding.best && finding.subject.empty()) {
    const Forecaster& forecaster = c.analysis.forecaster();
    StepLimits limits;
    forecaster.AddLimits(c.model().After({&finding.fix, 1}, NewOverlap::kNone),
                         forecaster.Floor(/*more_workers=*/false), 1, limits);
    finding.message += "; alone that gains little, since the step is limited by " + LargestLimit(limits);
  }
  finding.gain_low_ns = std::min(gain(Case::kWorst), expected);
  finding.gain_high_ns = finding.best || finding.ceiling ? std::max(gain(Case::kBest), expected) : expected;
  if (finding.ceiling) finding.ceiling_ns = finding.gain_high_ns;
  return true;
}

// " (on rank 1)", " (on 3 of 8 ranks; this is rank 5)" or " (on every rank)"
std::string OnWhichRanks(int64_t shown, size_t found, size_t all) {
  if (found == all) return " (on every rank)";
  return found == 1 ? fmt::format(" (on rank {})", shown)
                    : fmt::format(" (on {} of {} ranks; this is rank {})", found, all, shown);
}

Findings FindOnEachRank(const Rule& rule, const RuleInput& c) {
  struct Merged {
    Finding worst;
    int64_t rank = 0;
    size_t ranks = 0;
  };
  // Equal weights are ordered by content, so that the result does not depend on how ranks are numbered.
  const auto order = [&c](const Finding& finding) {
    return std::tuple(finding.weight, finding.message, finding.path ? c.paths().Text(finding.path) : "",
                      finding.evidence);
  };
  const std::vector<SelectedRank>& ranks = c.analysis.selection().ranks;
  std::map<std::string, Merged> by_id;
  for (size_t i = 0; i < ranks.size(); ++i) {
    if (rule.basis != Basis::kProfile && ranks[i].scope == nullptr) continue;
    const RankProfile& profile = *c.analysis.profiles()[i];
    for (Finding& finding : std::get<Rule::ForEachRank>(rule.find)({c, profile, ranks[i]})) {
      Merged& merged = by_id[IdOf(finding)];
      if (merged.ranks++ > 0 && order(finding) <= order(merged.worst)) continue;
      merged.worst = std::move(finding);
      merged.rank = profile.rank;
    }
  }
  Findings findings;
  for (auto& [id, merged] : by_id) {
    Finding& finding = findings.emplace_back(std::move(merged.worst));
    if (ranks.size() == 1) continue;
    finding.message += OnWhichRanks(merged.rank, merged.ranks, ranks.size());
    std::erase_if(finding.evidence, [](const auto& figure) { return figure.first == "rank"; });
    finding.evidence.insert(finding.evidence.end(),
                            {{"rank", merged.rank}, {"ranks", static_cast<int64_t>(merged.ranks)}});
  }
  return findings;
}

// Time in tracegraph's hooks is none of the user's bottlenecks. Null if the steps have none.
Edit WithoutOwnHooks(const Paths& paths) {
  absl::flat_hash_set<PathId> own;
  for (const PathId id : paths.nodes().ids()) {
    if (paths.Name(id) == kOwnSpanName) own.insert(id);
  }
  if (own.empty()) return nullptr;
  return [own](const StepGraph& step, Lags& lags) {
    ForEachLag(step, lags, [&own](const Edge& edge, Nanos& lag) { lag = own.contains(edge.path) ? 0 : lag; });
  };
}

// Runs the rules that are `wanted`, and does not sort their findings.
Diagnosis Diagnose(const Analysis& analysis, const std::function<bool(const Rule&)>& wanted,
                   std::span<const AnalysedStep> steps = {}) {
  Diagnosis diagnosis{AllGaps(analysis)};
  const bool only_captures = std::ranges::count(diagnosis.gaps, gap::kGraphCapture.code, &Gap::code) > 0;
  // A dump that was written after the fact is about its fault or its slow step, and shows nothing of the rest.
  const bool untraced =
      std::ranges::any_of(analysis.selection().scopes, [](const Scope& scope) { return scope.trace().IsUntraced(); });
  // The step after a NaN is captured and probed at once, so most of its time is the probes'.
  const bool only_probes = std::ranges::any_of(analysis.selection().scopes, [](const Scope& scope) {
    const std::optional<ProbedStep>& probed = scope.trace().probed;
    return probed && scope.trace().incidents.non_finite_loss && probed->time.start < scope.steps().back().host.end;
  });
  diagnosis.coverage = CoverageOf(analysis, diagnosis.gaps);
  const auto is = [&diagnosis](Extent extent) {
    return
        [&diagnosis, extent](Evidence need) { return diagnosis.coverage[static_cast<size_t>(need)].extent == extent; };
  };

  RuleInput c{analysis, diagnosis.findings, steps};
  if (Edit own = WithoutOwnHooks(analysis.paths())) c.claims.Add(std::move(own));
  for (RuleMaker* make : kRuleMakers) {
    const Rule rule = make();
    if (rule.category != Category::kFault && (only_captures || only_probes || (untraced && make != SlowStepsRule)))
      continue;
    if (!wanted(rule) || std::ranges::any_of(rule.needs, is(Extent::kUnavailable))) continue;
    if (rule.basis == Basis::kReplay && analysis.model() == nullptr) continue;
    const auto* for_the_run = std::get_if<Rule::ForTheRun>(&rule.find);
    for (Finding& finding : for_the_run != nullptr ? (*for_the_run)(c) : FindOnEachRank(rule, c)) {
      if (!Weigh(c, finding)) continue;
      Locate(analysis, finding);
      finding.id = IdOf(finding);
      finding.category = rule.category;
      std::ranges::copy_if(rule.needs, std::back_inserter(finding.limited_by), is(Extent::kPartial));
      std::ranges::copy_if(rule.uses, std::back_inserter(finding.limited_by), is(Extent::kPartial));
      std::ranges::sort(finding.limited_by);
      if (finding.fix && rule.claims) c.claims.Add(finding.fix);
      diagnosis.findings.push_back(std::move(finding));
    }
  }
  return diagnosis;
}

bool IsAboutAStepsSpeed(const Rule& rule) { return rule.category == Category::kSpeed && rule.basis != Basis::kRun; }

}  // namespace

Findings SpeedFindings(const Analysis& analysis) { return Diagnose(analysis, IsAboutAStepsSpeed).findings; }

const std::vector<WeightedStep>& DiagnosedAnalysis::sample() const {
  return sample_ ? *sample_ : sample_.emplace(StepsToAnalyse(*this));
}

const Analysis* DiagnosedAnalysis::Kept(size_t row) const {
  if (sample()[row].number == lead().first) return this;
  const auto found = kept_.find(row);
  return found != kept_.end() ? &found->second.analysis : nullptr;
}

void DiagnosedAnalysis::ForEachSampled(const std::function<void(size_t, const Analysis&)>& visit) const {
  const std::vector<WeightedStep>& steps = sample();
  const absl::Status status = ParallelFor(steps.size(), threads_, [&](size_t i) -> absl::Status {
    if (const Analysis* kept = Kept(i)) {
      visit(i, *kept);
      return absl::OkStatus();
    }
    TG_ASSIGN_OR_RETURN(const Selection one, Reselect(selection(), steps[i].number, 1));
    visit(i, Analysis(one));
    return absl::OkStatus();
  });
  // The first rank has every one of these steps, so choosing one cannot fail. Only memory can run out.
  if (CodeOf(status) == "out_of_memory") throw std::bad_alloc();
}

// The steps in the middle of each third of the run, by length. Trying every order of fixes on all steps would take too
// long.
std::vector<const Analysis*> DiagnosedAnalysis::Pilots() const {
  if (sample().empty()) return {this};
  constexpr int kPilots = 3;
  std::vector<std::pair<Nanos, size_t>> by_time;
  by_time.reserve(sample().size());
  double total = 0;
  for (size_t row = 0; row < sample().size(); ++row) {
    by_time.emplace_back(std::ranges::lower_bound(series().steps, sample()[row].number, {}, &RunStep::number)->time,
                         row);
    total += sample()[row].weight;
  }
  std::ranges::sort(by_time);
  // Where steps are alike, the middle one will do.
  constexpr double kAlike = 1.25;
  const Nanos short_step = by_time[by_time.size() / 6].first;
  const Nanos long_step = by_time[by_time.size() * 5 / 6].first;
  const int count = Ratio(long_step, short_step) <= kAlike ? 1 : kPilots;
  std::vector<const Analysis*> pilots;
  double below = 0;
  for (const auto& [time, row] : by_time) {
    below += sample()[row].weight / total;
    while (std::ssize(pilots) < count && below * count > static_cast<double>(pilots.size()) + 0.5) {
      if (Kept(row) == nullptr) {
        absl::StatusOr<Selection> one = Reselect(selection(), sample()[row].number, 1);
        if (!one.ok()) return {this};
        kept_.try_emplace(row, *std::move(one));
      }
      pilots.push_back(Kept(row));
    }
  }
  return pilots;
}

const Diagnosis& DiagnosedAnalysis::diagnosis() const {
  if (diagnosis_) return *diagnosis_;
  std::vector<AnalysedStep> steps(sample().size());
  Plan plan;
  std::once_flag chosen;
  const auto choose_plan = [&, pilots = Pilots()] { std::call_once(chosen, [&] { plan = ChoosePlan(pilots); }); };
  std::vector<PlanTimes> plan_times(steps.size());
  ForEachSampled([&](size_t i, const Analysis& step) {
    // One thread chooses the plan while the others begin on their steps. It uses the kept steps, so those must wait.
    if (i == 0 || Kept(i) != nullptr) choose_plan();
    steps[i] = KeepOfStep(sample()[i], step, SpeedFindings(step));
    choose_plan();
    plan_times[i] = TimesOfPlan(step, plan, sample()[i].weight);
  });
  choose_plan();
  if (steps.empty()) plan_times = {TimesOfPlan(*this, plan, 1)};
  SetPlanTimes(plan_times, plan);
  const bool about_the_run = IsAboutTheRun(selection());
  const auto wanted = [&](const Rule& rule) {
    return rule.basis == Basis::kRun ? about_the_run : steps.empty() || !IsAboutAStepsSpeed(rule);
  };
  Findings& findings = diagnosis_.emplace(Diagnose(*this, wanted, steps)).findings;
  diagnosis_->plan = std::move(plan);
  std::ranges::move(MeanFindings(steps, *this, findings), std::back_inserter(findings));
  if (std::ranges::count(findings, "recompiles", &Finding::code) > 0) {
    std::erase_if(findings, [this](const Finding& finding) {
      return finding.code != "recompiles" && finding.path && paths().Name(finding.path) == kCompileSpanName;
    });
  }
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::pair(finding.category, -finding.gain_ns.value_or(finding.owned_ns));
  });
  return *diagnosis_;
}

}  // namespace tracegraph
