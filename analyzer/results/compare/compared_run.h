// One run in a comparison: its ranks' profiles summed, with its critical path and its findings. It holds no pointer
// into a trace, so only one run's trace needs to be in memory at a time.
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

struct TimedStep {
  double time = 0;
  double evened = 0;  // With a periodic cost spread over all the steps, so that their mean is that of whole periods.
  schema::StepWork work;
};

// What is known of the step times of a run, after its warm-up.
struct RunTimes {
  std::vector<TimedStep> undisturbed;  // Host times of a dump's steps. Empty for other inputs.
  std::vector<TimedStep> recorded;     // Windows of the fully recorded steps.
  std::vector<TimedStep> on_host;      // Their host times.
  bool lost_work = false;              // So much GPU work is missing that the windows are too short.
  std::optional<double> chosen;        // The mean window of the analysed steps, even if partial.
  double idle_ns = 0;                  // A server's wait for requests.
  bool is_dump = false;
  bool backlog_grows = false;       // The GPU falls behind the CPU, so CPU times say nothing about throughput.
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
  bool whole = false;  // The recording is timed as a whole, and not by its steps.
};

using TimeByCause = std::array<double, schema::kNamesOf<Cause>.size()>;

// Means for one step.
struct PathProfile {
  double count = 0;
  TimeByCause critical{};
  double busy_ns = 0;  // GPU time of the work launched directly under the path.
  double self_ns = 0;
  std::set<size_t> kernels;  // Hashes of the kernels' names.
};

struct KernelProfile {
  double count = 0;
  double total_ns = 0;
};

struct FindingProfile {
  std::string id;
  std::string code;
  std::string message;
  std::optional<Nanos> gain_ns;
  bool fault = false;
};

struct ComparedRun {
  RunIdentity identity;
  RunTimes times;
  int64_t explained_steps = 0;
  bool has_critical_path = false;
  std::map<PathId, PathProfile> paths;
  std::map<std::string, KernelProfile> kernels;
  double graph_ns = 0;  // Of graphs that were recorded whole.
  StepTotals totals;
  std::map<std::string, GradientState> gradients;
  std::vector<FindingProfile> findings;
  std::vector<Gap> gaps;
};

// Adds the run's span paths to `shared`, so that equal paths in different runs get the same id.
absl::StatusOr<ComparedRun> ComparedRunOf(const DiagnosedAnalysis& analysis, Paths& shared);

// Each gradient's state, by qualified key. A fault on any rank counts.
std::map<std::string, GradientState> GradientStates(const Selection& selection);

}  // namespace tracegraph
