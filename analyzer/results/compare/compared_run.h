// One run in a comparison: its ranks' profiles summed, with its critical path and its findings. It points into no
// trace, so a side of many runs takes the memory of one.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/findings/findings.h"
#include "analyzer/results/compare/comparison.h"
#include "analyzer/results/document.h"

namespace tracegraph {

// What is known of the step times of a run.
struct RunTimes {
  std::vector<double> undisturbed;  // Host times of a dump's clean steps. Empty for other inputs.
  std::vector<double> recorded;     // Windows of the fully recorded steps.
  std::optional<double> chosen;     // The window of what was analysed, even if it is partial.
  bool is_dump = false;
  bool backlog_grows = false;       // The device falls behind, so host times say nothing of throughput.
  std::optional<double> before_ns;  // From the start to the end of the warm-up.
  std::optional<double> after_ns;   // From the end of the last whole step to the last event.
};

// What decides whether two runs can be compared.
struct RunIdentity {
  std::map<std::string, std::string> settings;  // By field: "gpu", "world_size", "selection", ...
  std::map<std::string, std::string> tags;
  std::set<std::string> parameters;
  std::optional<std::string> phase;
  bool simulated = false;
  bool on_gpu = false;
};

using TimeByCause = std::array<double, schema::kNamesOf<Cause>.size()>;

// Means for one step.
struct PathProfile {
  double count = 0;
  TimeByCause critical{};
  double busy_ns = 0;  // Device time of what it launched itself.
  double self_ns = 0;
  std::set<size_t> kernels;  // Hashes of their names.
};

struct FindingProfile {
  std::string id;
  std::string code;
  std::string message;
  std::optional<Nanos> gain_ns;
};

struct ComparedRun {
  RunIdentity identity;
  RunTimes times;
  int64_t explained_steps = 0;
  bool has_critical_path = false;
  std::map<PathId, PathProfile> paths;
  TotalsByName<KernelTotal> kernels;  // Over all explained steps.
  StepTotals totals;
  std::map<std::string, GradientState> gradients;
  std::vector<FindingProfile> findings;
  std::vector<Gap> gaps;
};

// Its paths are added to `shared`, which aligns them with those of the other runs.
absl::StatusOr<ComparedRun> ComparedRunOf(const DiagnosedAnalysis& analysis, Paths& shared);

// With its model's name, where the run has several.
std::string QualifiedKey(const Trace& trace, const std::string& root, const std::string& key);

// By qualified key. A fault on any rank counts.
std::map<std::string, GradientState> GradientStates(const Selection& selection);

}  // namespace tracegraph
