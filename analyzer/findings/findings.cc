#include "analyzer/findings/findings.h"

#include <algorithm>
#include <tuple>

#include "analyzer/findings/gap_list.h"

namespace tracegraph {
namespace {

enum class Replays : uint8_t {
  kNever,
  kIfPossible,
  kIfPossibleAndClaims,
  kAlways,
  kAndClaims,  // It finds stalls, and later rules leave alone what its fixes change.
};

struct Rule {
  Findings (*find)(const RuleInput&);
  Category category;
  Replays replays;
  std::vector<Evidence> needs;
};

// The more specific a cause, the earlier its rule.
std::vector<Rule> Rules() {
  using enum Evidence;
  using enum Replays;
  return {
      {FindNonFiniteValues, Category::kFault, kNever, {}},
      {FindMissingGradients, Category::kFault, kNever, {kGradients}},
      {FindZeroGradients, Category::kFault, kNever, {kGradients}},
      {FindCheckpointMismatch, Category::kFault, kNever, {}},
      {FindSlowRank, Category::kSpeed, kIfPossibleAndClaims, {kRanks}},
      {FindPageableCopies, Category::kSpeed, kAndClaims, {kLaunches, kDeviceWork, kWaits, kCopyMemory}},
      {FindSyncDrains, Category::kSpeed, kAndClaims, {kLaunches, kDeviceWork, kWaits}},
      {FindAllocationCalls, Category::kSpeed, kAndClaims, {kLaunches}},
      {FindModuleLoading, Category::kSpeed, kAndClaims, {kLaunches}},
      {FindHostStalls, Category::kSpeed, kAndClaims, {kLaunches, kDeviceWork}},
      {FindLaunchBound, Category::kSpeed, kAndClaims, {kLaunches, kDeviceWork, kWaits}},
      {FindFusableChains, Category::kSpeed, kAlways, {kLaunches, kDeviceWork}},
      {FindExposedCommunication, Category::kSpeed, kAlways, {kLaunches, kDeviceWork, kWaits, kRanks}},
      {FindDominantKernels, Category::kSpeed, kIfPossible, {kDeviceWork}},
      {FindDominantSpans, Category::kSpeed, kAlways, {kSpans}},
      {FindTimeBetweenSteps, Category::kSpeed, kAlways, {kUpdateTimes}},
      {FindInputGradients, Category::kWaste, kNever, {kGradients}},
      {FindFloat64Work, Category::kWaste, kNever, {}},
      {FindRepeatedCasts, Category::kWaste, kNever, {kTensors}},
      {FindSmallViews, Category::kWaste, kNever, {kTensors}},
      {FindRetainedMemory, Category::kWaste, kNever, {kMemory}},
      {FindReusableBuffers, Category::kWaste, kNever, {kMemory}},
      {FindIdleReserve, Category::kWaste, kNever, {}},
      {FindScaleOverflow, Category::kWarning, kNever, {kGradients}},
      {FindWarmUp, Category::kWarning, kNever, {}},
      {FindUnrepresentativeStep, Category::kWarning, kNever, {kUpdateTimes}},
      {FindCaptureDistortion, Category::kWarning, kNever, {}},
      {FindLastingSlowdown, Category::kWarning, kNever, {}},
      {FindOversubscription, Category::kWarning, kNever, {}},
  };
}

// FNV-1a. Ids are a promise to scripts, so this must not change.
std::string IdOf(const Finding& finding) {
  if (finding.subject.empty()) return std::string(finding.code);
  uint32_t hash = 2166136261U;
  for (const char c : finding.subject) hash = (hash ^ static_cast<uint8_t>(c)) * 16777619U;
  return fmt::format("{}-{:08x}", finding.code, hash);
}

// Returns false if the gain is too small to report.
bool Weigh(const RuleInput& c, Finding& finding) {
  if (!finding.fix && finding.outside_ns == 0) return true;
  finding.gain_ns = finding.outside_ns + (finding.fix ? c.model().GainOf(finding.fix) : 0);
  if (finding.gain_ns < c.least()) return false;
  if (finding.ceiling) finding.ceiling_ns = c.model().GainOf(finding.ceiling);
  return true;
}

Diagnosis Diagnose(const Analysis& analysis) {
  Diagnosis diagnosis{AllGaps(analysis)};
  diagnosis.coverage = CoverageOf(analysis, diagnosis.gaps);
  const auto is = [&diagnosis](Extent extent) {
    return
        [&diagnosis, extent](Evidence need) { return diagnosis.coverage[static_cast<size_t>(need)].extent == extent; };
  };

  RuleInput c{analysis, diagnosis.findings};
  for (const Rule& rule : Rules()) {
    if (std::ranges::any_of(rule.needs, is(Extent::kUnavailable))) continue;
    if (rule.replays >= Replays::kAlways && analysis.model() == nullptr) continue;
    for (Finding& finding : rule.find(c)) {
      if (!Weigh(c, finding)) continue;
      finding.id = IdOf(finding);
      finding.category = rule.category;
      std::ranges::copy_if(rule.needs, std::back_inserter(finding.limited_by), is(Extent::kPartial));
      if (finding.fix && (rule.replays == Replays::kAndClaims || rule.replays == Replays::kIfPossibleAndClaims))
        c.claims.push_back(finding.fix);
      diagnosis.findings.push_back(std::move(finding));
    }
  }
  std::ranges::stable_sort(diagnosis.findings, {}, [](const Finding& finding) {
    return std::pair(finding.category, -finding.gain_ns.value_or(0));
  });
  return diagnosis;
}

}  // namespace

const Diagnosis& DiagnosedAnalysis::diagnosis() const {
  return diagnosis_ ? *diagnosis_ : diagnosis_.emplace(Diagnose(*this));
}

}  // namespace tracegraph
