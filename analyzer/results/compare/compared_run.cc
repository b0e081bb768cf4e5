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

// Up to these, all of a run's steps are explained together. Past them, a sample of its steps is.
constexpr size_t kMostExplainedSteps = 5000;
constexpr size_t kMostExplainedEvents = 500'000;
constexpr size_t kLostOneIn = 20;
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

// Step by step, the slowest rank sets the time. Steps of which no rank has a whole window are left out.
std::vector<TimedStep> SlowestOf(const Analysis& analysis, std::span<const Step> steps, bool on_host) {
  std::vector<TimedStep> times(steps.size());
  for (const RankProfile* rank : analysis.profiles()) {
    for (const Step& step : FullyRecorded(rank->list)) {
      const int64_t row = steps.empty() ? -1 : step.number - steps.front().number;
      if (row < 0 || row >= std::ssize(times)) continue;
      TimedStep& timed = times[static_cast<size_t>(row)];
      timed.evened = timed.time =
          std::max(timed.time, Real((on_host ? step.host : step.window.value_or(step.host)).length()));
      timed.work = step.work;
    }
  }
  std::erase_if(times, [](const TimedStep& step) { return step.time == 0; });
  return times;
}

std::vector<TimedStep> StepsOfTheRun(const Analysis& analysis) {
  const RunSeries& series = analysis.series();
  std::vector<TimedStep> steps;
  steps.reserve(series.steps.size());
  for (const RunStep& step : series.steps) steps.push_back({Real(step.time), Real(step.time), step.work});
  if (!series.blocks.empty()) {
    // A long job's first steps give its noise, and all of them its mean.
    steps.resize(
        static_cast<size_t>(std::ranges::lower_bound(series.steps, series.blocks.front().first, {}, &RunStep::number) -
                            series.steps.begin()));
    double mean = 0;
    for (const TimedStep& step : steps) mean += step.time / Real(std::ssize(steps));
    for (TimedStep& step : steps) step.evened += (series.TotalTime() / Real(series.Count())) - mean;
    return steps;
  }
  for (const SlowSteps& slow : analysis.patterns().periodic) {
    if (slow.period < kLongPeriod) continue;
    for (const size_t row : slow.rows) steps[row].evened -= slow.extra_ns;
    for (TimedStep& step : steps) step.evened += slow.cost_ns;
  }
  return steps;
}

bool HasLostWork(const Scope& scope) {
  const Trace& trace = scope.trace();
  return static_cast<size_t>(std::ranges::count_if(trace.calls, [](const Call& call) { return call.lacks_work; })) *
                 kLostOneIn >
             trace.ops.size() &&
         trace.device_tracing;
}

// The fully recorded steps after warm-up.
std::span<const Step> SteadySteps(const Analysis& analysis) {
  std::span<const Step> steps = FullyRecorded(analysis.lead().list);
  const std::vector<RunStep>& run = analysis.series().steps;
  while (steps.size() > 1 && !run.empty() && steps.front().number < run.front().number) steps = steps.subspan(1);
  return steps;
}

RunTimes TimesOf(const Analysis& analysis, std::span<const Step> recorded) {
  const RankProfile& lead = analysis.lead();
  const StepList& list = lead.list;
  RunTimes times;
  if (!lead.has_timeline) return times;
  times.is_dump = list.basis == StepBasis::kCapture && list.mode != schema::Mode::kWhole;
  const RunSeries& series = analysis.series();
  const bool of_the_run = IsAboutTheRun(analysis.selection()) && !series.host_only && !series.steps.empty();
  times.recorded = of_the_run ? StepsOfTheRun(analysis) : SlowestOf(analysis, recorded, /*on_host=*/false);
  times.idle_ns = Real(series.idle_ns);
  times.on_host = SlowestOf(analysis, recorded, /*on_host=*/true);
  times.lost_work = schema::IsChained(list.mode) && std::ranges::any_of(analysis.selection().scopes, HasLostWork);
  if (series.host_only && !std::ranges::all_of(series.steps, &RunStep::recorded))
    times.undisturbed = StepsOfTheRun(analysis);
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
    const auto warmup = std::clamp<int64_t>(times.is_dump ? 1 : series.warmup, 1, std::ssize(list.steps) - 1);
    const Step& first = list.steps[static_cast<size_t>(warmup)];
    const Step& last = list.steps.back();
    if (times.is_dump) {
      // What comes before a snap is the job so far, and not its start-up.
      if (list.steps.front().number == 1) times.before_ns = Real(first.host.start);
      return times;
    }
    // By their windows, since the host may run far ahead.
    const Interval end = last.window.value_or(last.host);
    times.before_ns = Real(first.window.value_or(first.host).start - lead.extent->start);
    times.after_ns =
        Real(std::max<Nanos>(lead.extent->end - (last.state == schema::StepState::kPartial ? end.start : end.end), 0));
  }
  return times;
}

// In both of these, the analysis counts as 1/`steps` of the mean step.
void AddPaths(const Analysis& analysis, double steps, Paths& shared, ComparedRun& profile) {
  const Paths& paths = analysis.paths();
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
  profile.has_critical_path &= analysis.model() != nullptr;
  if (!profile.has_critical_path) return;
  const Outcome measured = analysis.model()->After({}, NewOverlap::kFree);
  for (const auto& [step, edge, length] : measured.path) {
    const Cause cause = edge->cause == Cause::kOrder ? Cause::kUnrecorded : edge->cause;
    at(edge->path).critical[static_cast<size_t>(cause)] += Real(length) / steps;
  }
}

void AddTotals(const Analysis& analysis, double steps, ComparedRun& profile) {
  const Selection& selection = analysis.selection();
  const Totals totals = TotalsOf(analysis);
  PathCounts all;
  for (const PathCounts& each : CountsByPath(selection, analysis.memory())) {
    all.launches += each.launches;
    all.syncs += each.syncs;
    all.copied_bytes = SaturatingSum(all.copied_bytes, each.copied_bytes);
  }
  const bool attributed = analysis.attributed();
  const auto add = [steps](std::optional<double>& mean, std::optional<int64_t> total) {
    if (total) mean = mean.value_or(0) + (Real(*total) / steps);
  };
  StepTotals& means = profile.totals;
  add(means.kernels, totals.kernels);
  add(means.kernel_ns, totals.kernel_ns);
  add(means.launches, If(attributed, all.launches));
  add(means.syncs, If(attributed, all.syncs));
  add(means.copies, totals.copies);
  add(means.copied_bytes, If(attributed, all.copied_bytes));
  if (totals.peak_bytes) means.peak_bytes = std::max(means.peak_bytes.value_or(0), Real(*totals.peak_bytes));
  profile.graph_ns += Real(totals.graph_ns.value_or(0)) / steps;
  for (const auto& [name, kernel] : analysis.by_name().kernels) {
    profile.kernels[name].count += Real(kernel.time.count) / steps;
    profile.kernels[name].total_ns += Real(kernel.time.total) / steps;
  }
}

absl::Status ExplainSteps(const DiagnosedAnalysis& analysis, std::span<const Step> recorded, Paths& shared,
                          ComparedRun& profile) {
  const Selection& chosen = analysis.selection();
  const auto add = [&](const Analysis& part, double steps) {
    profile.explained_steps += part.lead().count;
    AddPaths(part, steps, shared, profile);
    AddTotals(part, steps, profile);
  };
  profile.has_critical_path = true;
  if (chosen.ranks.front().scope == nullptr || std::ssize(recorded) <= analysis.lead().count) {
    add(analysis, Real(analysis.lead().count));
    return absl::OkStatus();
  }
  size_t events = 0;
  for (const Scope& scope : chosen.scopes) events += scope.trace().spans.size() + scope.trace().calls.size();
  if ((recorded.size() <= kMostExplainedSteps && events <= kMostExplainedEvents) || analysis.sample().empty()) {
    TG_ASSIGN_OR_RETURN(const Selection all, Reselect(chosen, recorded.front().number, std::ssize(recorded)));
    add(Analysis(all), Real(std::ssize(recorded)));
    return absl::OkStatus();
  }
  for (const auto& [number, weight] : analysis.sample()) {
    TG_ASSIGN_OR_RETURN(const Selection one, Reselect(chosen, number, 1));
    add(Analysis(one), 1 / weight);
  }
  return absl::OkStatus();
}

}  // namespace

std::map<std::string, GradientState> GradientStates(const Selection& selection) {
  std::map<std::string, GradientState> states;
  for (const Scope& scope : selection.scopes) {
    for (const Gradient* gradient : GradientsOf(scope)) {
      if (gradient->input) continue;
      GradientState& state = states[QualifiedKey(scope.trace(), gradient->root, gradient->key)];
      // Which experts have a turn differs from run to run.
      state = std::max({state, gradient->state, GradientState::kPresent});
    }
  }
  return states;
}

absl::StatusOr<ComparedRun> ComparedRunOf(const DiagnosedAnalysis& analysis, Paths& shared) {
  const Selection& chosen = analysis.selection();
  const std::span<const Step> recorded = IsAboutTheRun(chosen) ? SteadySteps(analysis) : analysis.lead().chosen();
  ComparedRun profile{.identity = IdentityOf(analysis), .times = TimesOf(analysis, recorded)};

  // Findings are those that a summary shows.
  const Diagnosis& diagnosis = analysis.diagnosis();
  profile.gaps = diagnosis.gaps;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.category != Category::kWarning)
      profile.findings.push_back({finding.id, std::string(finding.code), finding.message, finding.gain_ns,
                                  finding.category == Category::kFault});
  }
  profile.gradients = GradientStates(chosen);

  TG_RETURN_IF_ERROR(ExplainSteps(analysis, recorded, shared, profile));
  return profile;
}

}  // namespace tracegraph
