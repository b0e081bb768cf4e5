#include "analyzer/results/compare/compared_run.h"

#include <absl/strings/str_join.h>

#include "analyzer/analysis/module_costs.h"
#include "analyzer/analysis/path_counts.h"
#include "analyzer/analysis/step_times.h"
#include "analyzer/findings/findings.h"
#include "analyzer/results/totals.h"
#include "schema/options.h"

namespace tracegraph {
namespace {

constexpr size_t kMostExplained = 256;
constexpr double kGrowingBacklog = 0.05;  // Wall time above CPU time by this share means that the backlog grows.

double Real(int64_t number) { return static_cast<double>(number); }

RunIdentity IdentityOf(const Analysis& analysis) {
  const RankProfile& lead = analysis.lead();
  RunIdentity identity{.tags = lead.provenance.tags, .phase = lead.provenance.phase, .simulated = analysis.simulated()};
  identity.whole = lead.list.mode == schema::Mode::kWhole;
  std::set<std::string> gpus;
  for (const RankProfile* rank : analysis.profiles()) {
    identity.on_gpu |= rank->used_gpu;
    gpus.insert(rank->gpus.begin(), rank->gpus.end());
  }
  for (const Scope& scope : analysis.selection().scopes) {
    for (const Parameter& parameter : scope.trace().parameters) identity.parameters.insert(parameter.key);
  }
  const int64_t ranks = std::ssize(analysis.profiles());
  identity.settings = {{"format", lead.provenance.format},
                       {"world_size", std::to_string(lead.provenance.world_size.value_or(ranks))},
                       {"ranks", std::to_string(ranks)},
                       {"selection", lead.list.SelectionText()}};
  if (!gpus.empty()) identity.settings["gpu"] = absl::StrJoin(gpus, ", ");
  if (lead.provenance.driver_version) identity.settings["driver_version"] = *lead.provenance.driver_version;
  return identity;
}

// Step by step, the slowest rank sets the time.
std::vector<double> SlowestWindows(const Analysis& analysis, std::span<const Step> steps) {
  std::vector<double> times(steps.size());
  for (const RankProfile* rank : analysis.profiles()) {
    for (const Step& step : FullyRecorded(rank->list)) {
      const int64_t row = steps.empty() ? -1 : step.number - steps.front().number;
      if (row < 0 || row >= std::ssize(times)) continue;
      double& time = times[static_cast<size_t>(row)];
      time = std::max(time, Real(step.window.value_or(step.host).length()));
    }
  }
  return times;
}

RunTimes TimesOf(const Analysis& analysis, std::span<const Step> recorded) {
  const RankProfile& lead = analysis.lead();
  const StepList& list = lead.list;
  RunTimes times;
  if (!lead.has_timeline) return times;
  times.is_dump = list.basis == StepBasis::kCapture && list.mode != schema::Mode::kWhole;
  times.recorded = SlowestWindows(analysis, recorded);
  for (const Step& step : list.steps) {
    if (times.is_dump && IsSteady(list, step)) times.undisturbed.push_back(Real(step.host.length()));
  }
  for (const RankProfile* rank : analysis.profiles()) {
    times.chosen = std::max(times.chosen.value_or(0), Real(rank->WallTime()) / Real(rank->count));
    double host = 0;
    double wall = 0;
    for (const Step& step : FullyRecorded(rank->list)) {
      host += Real(step.host.length());
      wall += Real(step.window.value_or(step.host).length());
    }
    times.backlog_grows |= times.is_dump && wall > (1 + kGrowingBacklog) * host;
  }
  if (list.steps.size() > 1 && lead.extent) {
    const Step& last = list.steps.back();
    times.before_ns = Real(list.steps[1].host.start - (times.is_dump ? 0 : lead.extent->start));
    const Nanos end = last.state == schema::StepState::kPartial ? last.host.start : last.host.end;
    if (!times.is_dump) times.after_ns = Real(std::max<Nanos>(lead.extent->end - end, 0));
  }
  return times;
}

void AddPaths(const Analysis& analysis, Paths& shared, ComparedRun& profile) {
  const Paths& paths = analysis.paths();
  const double steps = Real(profile.explained_steps);
  Column<PathNode, PathId> aligned;
  for (const PathId id : paths.nodes().ids()) {
    aligned.Add(id == Paths::kRoot ? id
                                   : shared.Child(aligned[paths.nodes()[id].parent], shared.Intern(paths.Name(id))));
    // Work launched outside any span has its own "[no span]" path, which prints like the root, so merge the two.
    if (paths.nodes()[id].parent == Paths::kRoot && paths.Name(id) == kNoSpanName) aligned.back() = Paths::kRoot;
  }
  const auto at = [&](PathId path) -> PathProfile& { return profile.paths[path ? aligned[path] : Paths::kRoot]; };
  for (const PathId id : paths.nodes().ids()) {
    const PathCost& cost = analysis.costs()[id];
    PathProfile& path = at(id);
    path.count += Real(cost.host.count) / steps;
    path.self_ns += Real(cost.self_ns) / steps;
    path.busy_ns += Real(cost.own.device_ns()) / steps;
  }
  for (const Scope& scope : analysis.selection().scopes) {
    absl::flat_hash_map<NameId, size_t> hashes;
    for (const OpId id : scope.ops()) {
      const DeviceOp& op = scope.trace().ops[id];
      if (op.kind != OpKind::kKernel) continue;
      const auto [hash, added] = hashes.try_emplace(op.name);
      if (added) hash->second = std::hash<std::string_view>()(scope.trace().names[op.name]);
      at(scope.PlaceOf(id).path).kernels.insert(hash->second);
    }
  }
  profile.has_critical_path = analysis.model() != nullptr;
  if (!profile.has_critical_path) return;
  const Outcome measured = analysis.model()->After({}, NewOverlap::kFree);
  for (const auto& [step, edge, length] : measured.path) {
    const Cause cause = edge->cause == Cause::kOrder ? Cause::kUnrecorded : edge->cause;
    at(edge->path).critical[static_cast<size_t>(cause)] += Real(length) / steps;
  }
}

void AddTotals(const Analysis& analysis, ComparedRun& profile) {
  const Selection& selection = analysis.selection();
  const double steps = Real(profile.explained_steps);
  const Totals totals = TotalsOf(analysis);
  PathCounts all;
  for (const PathCounts& each : CountsByPath(selection, analysis.memory())) {
    all.launches += each.launches;
    all.syncs += each.syncs;
    all.copied_bytes = SaturatingSum(all.copied_bytes, each.copied_bytes);
  }
  const bool attributed = analysis.attributed();
  const auto mean = [](std::optional<int64_t> total, double over) {
    return total ? std::optional(Real(*total) / over) : std::nullopt;
  };
  profile.totals = {.kernels = mean(totals.kernels, steps),
                    .kernel_ns = mean(totals.kernel_ns, steps),
                    .launches = mean(If(attributed, all.launches), steps),
                    .syncs = mean(If(attributed, all.syncs), steps),
                    .copies = mean(totals.copies, steps),
                    .copied_bytes = mean(If(attributed, all.copied_bytes), steps),
                    .peak_bytes = mean(totals.peak_bytes, 1)};
  profile.kernels = analysis.by_name().kernels;
}

}  // namespace

std::string QualifiedKey(const Trace& trace, const std::string& root, const std::string& key) {
  const bool several = !trace.parameters.empty() && trace.parameters.front().root != trace.parameters.back().root;
  return several && !root.empty() ? root + "." + key : key;
}

std::map<std::string, GradientState> GradientStates(const Selection& selection) {
  std::map<std::string, GradientState> states;
  for (const Scope& scope : selection.scopes) {
    for (const Gradient* gradient : GradientsOf(scope)) {
      if (gradient->input) continue;
      GradientState& state = states[QualifiedKey(scope.trace(), gradient->root, gradient->key)];
      state = std::max(state, gradient->state);
    }
  }
  return states;
}

absl::StatusOr<ComparedRun> ComparedRunOf(const DiagnosedAnalysis& analysis, Paths& shared) {
  const Selection& chosen = analysis.selection();
  const bool by_flag = chosen.choice.step || chosen.choice.steps > 1;
  const std::span<const Step> recorded = by_flag ? analysis.lead().chosen() : FullyRecorded(analysis.lead().list);
  ComparedRun profile{.identity = IdentityOf(analysis), .times = TimesOf(analysis, recorded)};
  std::erase(profile.times.recorded, 0);  // A flag may name a step that is partial.

  // Findings are those of the step that a summary shows.
  const Diagnosis& diagnosis = analysis.diagnosis();
  profile.gaps = diagnosis.gaps;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.category != Category::kWarning)
      profile.findings.push_back({finding.id, std::string(finding.code), finding.message, finding.gain_ns});
  }
  profile.gradients = GradientStates(chosen);

  std::optional<Selection> all;
  if (chosen.ranks.front().scope != nullptr && std::ssize(recorded) > analysis.lead().count) {
    TG_ASSIGN_OR_RETURN(all, Reselect(chosen, recorded.front().number,
                                      static_cast<int64_t>(std::min(recorded.size(), kMostExplained))));
  }
  const Analysis wider(all ? *all : chosen);
  const Analysis& explained = all ? wider : analysis;
  profile.explained_steps = explained.lead().count;
  AddPaths(explained, shared, profile);
  AddTotals(explained, profile);
  return profile;
}

}  // namespace tracegraph
