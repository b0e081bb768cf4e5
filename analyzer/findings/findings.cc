#include "analyzer/findings/findings.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "analyzer/base/parallel.h"
#include "analyzer/findings/gap_list.h"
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
    finding.gain_ns = finding.cost_ns;
    return static_cast<double>(*finding.cost_ns * kLeastGainOneIn) >=
           c.analysis.series().TotalTime() / static_cast<double>(c.analysis.series().Count());
  }
  if (!finding.fix && finding.outside_ns == 0) return true;
  finding.gain_ns = finding.outside_ns + (finding.fix ? c.model().GainOf(finding.fix) : 0);
  if (finding.gain_ns < c.least() && finding.owned_ns <= c.large()) return false;
  if (finding.ceiling) finding.ceiling_ns = c.model().GainOf(finding.ceiling);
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

// Runs the rules that are `wanted`, and does not sort their findings.
Diagnosis Diagnose(const Analysis& analysis, const std::function<bool(const Rule&)>& wanted,
                   std::span<const AnalysedStep> steps = {}) {
  Diagnosis diagnosis{AllGaps(analysis)};
  diagnosis.coverage = CoverageOf(analysis, diagnosis.gaps);
  const auto is = [&diagnosis](Extent extent) {
    return
        [&diagnosis, extent](Evidence need) { return diagnosis.coverage[static_cast<size_t>(need)].extent == extent; };
  };

  RuleInput c{analysis, diagnosis.findings, steps};
  for (RuleMaker* make : kRuleMakers) {
    const Rule rule = make();
    if (!wanted(rule) || std::ranges::any_of(rule.needs, is(Extent::kUnavailable))) continue;
    if (rule.basis == Basis::kReplay && analysis.model() == nullptr) continue;
    const auto* for_the_run = std::get_if<Rule::ForTheRun>(&rule.find);
    for (Finding& finding : for_the_run != nullptr ? (*for_the_run)(c) : FindOnEachRank(rule, c)) {
      if (!Weigh(c, finding)) continue;
      finding.id = IdOf(finding);
      finding.category = rule.category;
      std::ranges::copy_if(rule.needs, std::back_inserter(finding.limited_by), is(Extent::kPartial));
      std::ranges::copy_if(rule.uses, std::back_inserter(finding.limited_by), is(Extent::kPartial));
      std::ranges::sort(finding.limited_by);
      if (finding.fix && rule.claims) c.claims.push_back(finding.fix);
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

void DiagnosedAnalysis::ForEachSampled(const std::function<void(size_t, const Analysis&)>& visit) const {
  const std::vector<WeightedStep>& steps = sample();
  // The first rank has every one of these steps, so choosing one cannot fail.
  ParallelFor(steps.size(), threads_, [&](size_t i) -> absl::Status {
    TG_ASSIGN_OR_RETURN(const Selection one, Reselect(selection(), steps[i].number, 1));
    visit(i, Analysis(one));
    return absl::OkStatus();
  }).IgnoreError();
}

const Diagnosis& DiagnosedAnalysis::diagnosis() const {
  if (diagnosis_) return *diagnosis_;
  std::vector<AnalysedStep> steps(sample().size());
  ForEachSampled(
      [&](size_t i, const Analysis& step) { steps[i] = KeepOfStep(sample()[i], step, SpeedFindings(step)); });
  const bool about_the_run = IsAboutTheRun(selection());
  const auto wanted = [&](const Rule& rule) {
    return rule.basis == Basis::kRun ? about_the_run : steps.empty() || !IsAboutAStepsSpeed(rule);
  };
  Findings& findings = diagnosis_.emplace(Diagnose(*this, wanted, steps)).findings;
  std::ranges::move(MeanFindings(steps, *this, findings), std::back_inserter(findings));
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::pair(finding.category, -finding.gain_ns.value_or(finding.owned_ns));
  });
  return *diagnosis_;
}

}  // namespace tracegraph
