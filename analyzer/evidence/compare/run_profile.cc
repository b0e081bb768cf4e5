#include "analyzer/evidence/compare/run_profile.h"

#include <absl/strings/str_join.h>

#include "analyzer/analysis/module_costs.h"
#include "analyzer/analysis/path_counts.h"
#include "analyzer/analysis/update_times.h"
#include "analyzer/analysis/work_groups.h"
#include "analyzer/evidence/findings/findings.h"
#include "analyzer/evidence/totals.h"
#include "schema/options.h"

namespace tracegraph {
namespace {

constexpr size_t kMostExplained = 256;
constexpr double kGrowingBacklog = 0.05;  // Of the host's time.

double Real(int64_t number) { return static_cast<double>(number); }

RunIdentity IdentityOf(const Focus& focus) {
  const Trace& first = focus.scopes.front().trace();
  RunIdentity identity{.tags = first.provenance.tags, .phase = first.provenance.phase, .simulated = IsSimulated(focus)};
  std::set<std::string> gpus;
  for (const Scope& scope : focus.scopes) {
    const Trace& trace = scope.trace();
    identity.on_gpu |= !trace.ops.empty() || !trace.calls.empty() || !trace.unplaced_busy.empty() ||
                       !trace.has_timeline || !trace.reported.kernels.empty();
    for (const auto& [id, device] : trace.devices) {
      if (!device.name.empty()) gpus.insert(device.name);
    }
  }
  for (const Parameter& parameter : first.parameters) identity.parameters.insert(parameter.key);
  identity.settings = {{"format", first.provenance.format},
                       {"world_size", std::to_string(first.provenance.world_size.value_or(std::ssize(focus.scopes)))},
                       {"ranks", std::to_string(focus.scopes.size())},
                       {"selection", schema::SelectionFlags(focus.lists.front().mode, focus.lists.front().marker)}};
  if (!gpus.empty()) identity.settings["gpu"] = absl::StrJoin(gpus, ", ");
  if (first.provenance.driver_version) identity.settings["driver_version"] = *first.provenance.driver_version;
  return identity;
}

// Update by update, the slowest rank sets the time.
std::vector<double> SlowestWindows(const Focus& focus, std::span<const Update> updates) {
  std::vector<double> times(updates.size());
  for (const UpdateList& list : focus.lists) {
    for (const Update& update : FullyRecorded(list)) {
      const int64_t row = updates.empty() ? -1 : update.number - updates.front().number;
      if (row < 0 || row >= std::ssize(times)) continue;
      double& time = times[static_cast<size_t>(row)];
      time = std::max(time, Real(update.window.value_or(update.host).length()));
    }
  }
  return times;
}

RunTimes TimesOf(const Focus& focus, std::span<const Update> recorded) {
  const UpdateList& list = focus.lists.front();
  const Trace& trace = focus.scopes.front().trace();
  RunTimes times;
  if (!trace.has_timeline) return times;
  times.is_dump = list.basis == UpdateBasis::kCapture && list.mode != schema::Mode::kWhole;
  times.recorded = SlowestWindows(focus, recorded);
  for (const Scope& scope : focus.scopes)
    times.chosen =
        std::max(times.chosen.value_or(0), Real(scope.windows().length()) / Real(std::ssize(scope.updates())));
  for (const Update& update : list.updates) {
    if (times.is_dump && IsSteady(list, update)) times.undisturbed.push_back(Real(update.host.length()));
  }
  for (const UpdateList& each : focus.lists) {
    double host = 0;
    double wall = 0;
    for (const Update& update : FullyRecorded(each)) {
      host += Real(update.host.length());
      wall += Real(update.window.value_or(update.host).length());
    }
    times.backlog_grows |= times.is_dump && wall > (1 + kGrowingBacklog) * host;
  }
  if (list.updates.size() > 1 && !trace.digest) {
    const Update& last = list.updates.back();
    times.before_ns = Real(list.updates[1].host.start - (times.is_dump ? 0 : trace.extent.start));
    const Nanos end = last.state == schema::UpdateState::kPartial ? last.host.start : last.host.end;
    if (!times.is_dump) times.after_ns = Real(std::max<Nanos>(trace.extent.end - end, 0));
  }
  return times;
}

void AddPaths(const Inquiry& inquiry, Paths& shared, RunProfile& profile) {
  const Paths& paths = inquiry.paths();
  const double updates = Real(profile.explained_updates);
  Column<PathNode, PathId> aligned;
  for (const PathId id : paths.nodes().ids()) {
    aligned.Add(id == Paths::kRoot ? id
                                   : shared.Child(aligned[paths.nodes()[id].parent], shared.Intern(paths.Name(id))));
    // What is launched outside any span has a path of its own, which reads like the root.
    if (paths.nodes()[id].parent == Paths::kRoot && paths.Name(id) == kNoSpanName) aligned.back() = Paths::kRoot;
  }
  const auto at = [&](PathId path) -> PathProfile& { return profile.paths[path ? aligned[path] : Paths::kRoot]; };
  for (const PathId id : paths.nodes().ids()) {
    const PathCost& cost = inquiry.costs()[id];
    PathProfile& path = at(id);
    path.count += Real(cost.host.count) / updates;
    path.self_ns += Real(cost.self_ns) / updates;
    path.busy_ns += Real(cost.own.device_ns()) / updates;
  }
  for (const Scope& scope : inquiry.focus().scopes) {
    absl::flat_hash_map<NameId, size_t> hashes;
    for (const OpId id : scope.ops()) {
      const DeviceOp& op = scope.trace().ops[id];
      if (op.kind != OpKind::kKernel) continue;
      const auto [hash, added] = hashes.try_emplace(op.name);
      if (added) hash->second = std::hash<std::string_view>()(scope.trace().names[op.name]);
      at(scope.PlaceOf(id).path).kernels.insert(hash->second);
    }
  }
  profile.has_critical_path = inquiry.model() != nullptr;
  if (!profile.has_critical_path) return;
  const Outcome measured = inquiry.model()->After({}, NewOverlap::kFree);
  for (const auto& [update, edge, length] : measured.path) {
    const Cause cause = edge->cause == Cause::kOrder ? Cause::kUnrecorded : edge->cause;
    at(edge->path).critical[static_cast<size_t>(cause)] += Real(length) / updates;
  }
}

void AddTotals(const Inquiry& inquiry, RunProfile& profile) {
  const Focus& focus = inquiry.focus();
  const double updates = Real(profile.explained_updates);
  Json totals = TotalsJson(inquiry);
  PathCounts all;
  for (const PathCounts& each : CountsByPath(focus, inquiry.memory())) {
    all.launches += each.launches;
    all.syncs += each.syncs;
    all.copied_bytes = SaturatingSum(all.copied_bytes, each.copied_bytes);
  }
  const bool attributed = HasAttribution(focus);
  totals.update({{"launches", If(attributed, all.launches)},
                 {"syncs", If(attributed, all.syncs)},
                 {"copied_bytes", If(attributed, all.copied_bytes)}});
  for (const auto& [name, value] : totals.items()) {
    if (!value.is_null()) profile.totals[name] = value.get<double>() / (name == "peak_bytes" ? 1 : updates);
  }
  for (const KernelGroup& group : GroupKernels(focus, Selector(focus.paths, "")))
    profile.kernels[std::string(group.name)] = {Real(group.time.count) / updates, Real(group.time.total) / updates};
}

}  // namespace

std::string QualifiedKey(const Trace& trace, const std::string& root, const std::string& key) {
  const bool several = !trace.parameters.empty() && trace.parameters.front().root != trace.parameters.back().root;
  return several && !root.empty() ? root + "." + key : key;
}

std::map<std::string, GradientState> GradientStates(const Focus& focus) {
  std::map<std::string, GradientState> states;
  for (const Scope& scope : focus.scopes) {
    for (const Gradient* gradient : GradientsOf(scope)) {
      if (gradient->input) continue;
      GradientState& state = states[QualifiedKey(scope.trace(), gradient->root, gradient->key)];
      state = std::max(state, gradient->state);
    }
  }
  return states;
}

absl::StatusOr<RunProfile> ProfileOf(const Inquiry& inquiry, Paths& shared) {
  const Focus& chosen = inquiry.focus();
  const bool by_flag = chosen.selection.update || chosen.selection.updates > 1;
  const std::span<const Update> recorded =
      by_flag ? chosen.scopes.front().updates() : FullyRecorded(chosen.lists.front());
  RunProfile profile{.identity = IdentityOf(chosen), .times = TimesOf(chosen, recorded)};
  std::erase(profile.times.recorded, 0);  // A flag may name an update that is partial.

  // Findings are those of the update that a summary shows.
  Diagnosis diagnosis = Diagnose(inquiry);
  profile.gaps = std::move(diagnosis.gaps);
  for (const Finding& finding : diagnosis.findings) {
    if (finding.category != Category::kWarning)
      profile.findings.push_back({finding.id, std::string(finding.code), finding.message, finding.gain_ns});
  }
  profile.gradients = GradientStates(chosen);

  std::optional<Focus> all;
  if (!chosen.scopes.front().trace().digest && recorded.size() > chosen.scopes.front().updates().size()) {
    TG_ASSIGN_OR_RETURN(
        all, Refocus(chosen, recorded.front().number, static_cast<int64_t>(std::min(recorded.size(), kMostExplained))));
  }
  const Inquiry wider(all ? *all : chosen, inquiry.input());
  const Inquiry& explained = all ? wider : inquiry;
  profile.explained_updates = std::ssize(explained.focus().scopes.front().updates());
  AddPaths(explained, shared, profile);
  AddTotals(explained, profile);
  return profile;
}

}  // namespace tracegraph
