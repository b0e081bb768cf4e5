#include <absl/strings/str_join.h>

#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/results/compare/parts.h"
#include "analyzer/results/compare/tag_keys.h"
#include "schema/kernel_names.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

// The least share of its parameters, spans or kernels that a program keeps through an optimisation.
constexpr double kSameProgram = 0.5;
constexpr size_t kLongestKey = 60;

using Settings = std::map<std::string, std::set<std::string>>;

Settings SettingsOf(const Side& side) {
  Settings values;
  for (const ComparedRun& run : side.runs) {
    for (const auto& [field, value] : run.identity.settings) values[field].insert(value);
    for (const auto& [key, value] : run.identity.tags) values["tag:" + key].insert(value);
  }
  return values;
}

// The share of a side's weight that is under keys the other side also has, for the side where that share is larger.
// Nullopt if either side has no weight.
template <typename Key>
std::optional<double> Overlap(const std::map<Key, double>& a, const std::map<Key, double>& b) {
  double most = 0;
  for (const auto& [own, other] : {std::pair(&a, &b), {&b, &a}}) {
    double shared = 0;
    double all = 0;
    for (const auto& [key, weight] : *own) {
      all += weight;
      shared += other->contains(key) ? weight : 0;
    }
    if (all == 0) return std::nullopt;
    most = std::max(most, shared / all);
  }
  return most;
}

// Why two runs are different workloads, if they are. Parameters decide if both runs have them. Otherwise similar spans
// or similar kernels are enough: an optimisation may replace all of one, but seldom both. ProfilerStep and NCCL kernels
// occur in most programs, so they do not identify a workload.
std::optional<std::string> WhyOtherWorkload(const ComparedRun& old, const ComparedRun& now, const Paths& paths) {
  if (old.identity.phase && now.identity.phase && old.identity.phase != now.identity.phase)
    return "one trains and the other does not";
  if (old.identity.whole != now.identity.whole) return "one is a whole recording, and the other its steps";
  const auto overlap = [&](auto weights) { return Overlap(weights(old), weights(now)); };
  const std::optional<double> parameters = overlap([](const ComparedRun& run) {
    std::map<std::string, double> keys;
    for (const std::string& key : run.identity.parameters) keys[key] = 1;
    return keys;
  });
  if (parameters) return *parameters < kSameProgram ? std::optional("most of their parameters differ") : std::nullopt;
  const std::optional<double> spans = overlap([&paths](const ComparedRun& run) {
    std::map<PathId, double> outer;
    for (const auto& [path, profile] : run.paths) {
      if (profile.count > 0 && paths.nodes()[path].depth <= 2 && paths.Name(path) != "ProfilerStep") outer[path] = 1;
    }
    return outer;
  });
  const std::optional<double> kernels = overlap([](const ComparedRun& run) {
    std::map<std::string, double> times;
    for (const auto& [name, kernel] : run.kernels)
      times[name] = schema::IsCommunicationKernel(name) ? 0 : kernel.total_ns;
    // A graph that was recorded whole hides its kernels.
    if (run.graph_ns > run.totals.kernel_ns.value_or(0)) times.clear();
    return times;
  });
  if ((!spans && !kernels) || spans >= kSameProgram || kernels >= kSameProgram) return std::nullopt;
  return fmt::format("most of their {} differ", spans && kernels ? "spans and kernels" : (spans ? "spans" : "kernels"));
}

}  // namespace

void AddComparability(const Side& baseline, const Side& candidate, const Paths& paths, const CompareOptions& options,
                      Comparison& comparison) {
  const auto refuse = [&reasons = comparison.incomparable](Obstacle code, const std::string& message) {
    if (std::ranges::count(reasons, code, &Remark<Obstacle>::code) == 0) reasons.push_back({code, message});
  };
  comparison.new_faults = NewFaults(baseline, candidate);
  if (!comparison.new_faults.empty()) {
    comparison.incomparable.insert(
        comparison.incomparable.begin(),
        {Obstacle::kNewFaults, "the candidate has a new fault: " + comparison.new_faults.front().message});
  }
  const ComparedRun& first = baseline.runs.front();
  for (const Side* side : {&candidate, &baseline}) {
    for (const ComparedRun& run : side->runs) {
      const std::string which = side == &candidate ? "the sides" : "the baseline's runs";
      if (run.identity.simulated != first.identity.simulated)
        refuse(Obstacle::kSimulatedAndReal, "one run is simulated, and another real");
      if (run.identity.on_gpu != first.identity.on_gpu)
        refuse(Obstacle::kCpuAndGpu, "one run has GPU activity, and another none");
      if (const std::optional<std::string> why = WhyOtherWorkload(first, run, paths))
        refuse(Obstacle::kDifferentWorkloads, fmt::format("{} are different workloads: {}", which, *why));
    }
  }

  Settings old = SettingsOf(baseline);
  Settings now = SettingsOf(candidate);
  for (const auto& [field, values] : now) old[field];
  for (const auto& [field, was] : old) {
    const std::set<std::string>& is = now[field];
    if (was == is && was.size() == 1) continue;
    if (comparison.differences.size() < 2 * options.limit)
      comparison.differences.push_back(
          {field, If(!was.empty(), absl::StrJoin(was, " | ")), If(!is.empty(), absl::StrJoin(is, " | "))});
    if (!field.starts_with("tag:") || was.empty() || is.empty() || was == is) continue;
    const std::string key = field.substr(4);
    if (IsReservedTag(key) || std::ranges::count(options.ignored_tags, key) > 0) continue;
    if (WasTakenForARevision(key)) {
      comparison.warnings.push_back(
          {TimeWarning::kUnreservedTag,
           fmt::format(
               "the tag {} differs, and is let through as it was by earlier releases; say so with --ignore-tag {}",
               Quote(key), schema::ShellQuote(Shorten(key, kLongestKey)))});
      continue;
    }
    refuse(
        Obstacle::kDifferentTags,
        fmt::format(
            "the tag {} is {} against {}, so the workloads differ; if it only names the revision, add --ignore-tag {}",
            Quote(key), Quote(absl::StrJoin(was, " | ")), Quote(absl::StrJoin(is, " | ")),
            schema::ShellQuote(Shorten(key, kLongestKey))));
  }
}

}  // namespace tracegraph
