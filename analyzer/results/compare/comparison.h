// What `compare` and `ab` answer. Counts and times are means for one step.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/analysis/graph.h"
#include "analyzer/analysis/verdict.h"
#include "analyzer/results/cut.h"
#include "analyzer/results/document.h"
#include "schema/step_work.h"

namespace tracegraph {

enum class VerdictBasis : uint8_t { kRuns, kSteps };
constexpr auto EnumNames(VerdictBasis /*tag*/) { return schema::Names("runs", "updates"); }

enum class Change : uint8_t { kAdded, kRemoved, kCountChanged, kKernelChanged, kTimeChanged, kPathMoved, kRemainder };
constexpr auto EnumNames(Change /*tag*/) {
  return schema::Names("added", "removed", "count_changed", "kernel_changed", "time_changed", "path_moved",
                       "remainder");
}

enum class WhichSide : uint8_t { kBaseline, kCandidate, kBoth };
constexpr auto EnumNames(WhichSide /*tag*/) { return schema::Names("baseline", "candidate", "both"); }

enum class TimeWarning : uint8_t {
  kBlindToRunNoise,
  kAlternatingSteps,
  kTimeOutsideSteps,
  kLostWork,
  kUnreservedTag,
  kUnmatchedSteps,
  kAssumedSizes,
  kIdleChanged
};
constexpr auto EnumNames(TimeWarning /*tag*/) {
  return schema::Names("blind_to_run_noise", "alternating_updates", "time_outside_updates", "lost_work",
                       "unreserved_tag", "unmatched_updates", "assumed_batch_size", "idle_changed");
}

enum class Obstacle : uint8_t { kDifferentWorkloads, kDifferentTags, kCpuAndGpu, kSimulatedAndReal, kNewFaults };
constexpr auto EnumNames(Obstacle /*tag*/) {
  return schema::Names("different_workloads", "different_tags", "cpu_and_gpu", "simulated_and_real", "new_faults");
}

template <typename Code>
struct Remark {
  Code code{};
  std::string message;
};

struct ConfidenceInterval {
  Nanos low_ns = 0;
  Nanos high_ns = 0;
  std::optional<double> low_percent;
  std::optional<double> high_percent;
};

struct SideSummary {
  std::string input;
  int64_t runs = 0;
  int64_t steps = 0;
  int64_t explained_steps = 0;
  std::optional<StepMeasure> measure;
  std::optional<Nanos> mean_ns;
  std::optional<Nanos> median_ns;
  std::optional<Nanos> min_ns;
  std::optional<Nanos> max_ns;
  std::optional<Nanos> before_ns;
  std::optional<Nanos> after_ns;
};

struct SettingDifference {
  std::string field;
  std::optional<std::string> baseline;
  std::optional<std::string> candidate;
};

// One time on both sides.
struct TimeChange {
  Nanos delta() const { return candidate - baseline; }

  Nanos baseline = 0;
  Nanos candidate = 0;
};

struct CauseChange {
  Cause cause{};
  TimeChange time;
};

struct Contribution {
  std::string path;
  Change change{};
  TimeChange time;
  Nanos host_delta_ns = 0;
  Nanos device_delta_ns = 0;
  Nanos busy_delta_ns = 0;
  std::optional<double> baseline_count;
  std::optional<double> candidate_count;
  size_t paths = 0;
};

// The totals that are compared, for one step.
struct StepTotals {
  std::optional<double> kernels;
  std::optional<double> kernel_ns;
  std::optional<double> launches;
  std::optional<double> syncs;
  std::optional<double> copies;
  std::optional<double> copied_bytes;
  std::optional<double> peak_bytes;
};
void Declare(FieldList<StepTotals>& f);

// One field of StepTotals. Each value is a number, or null.
struct TotalChange {
  ColumnSpec total;
  Value baseline;
  Value candidate;
  Value delta;
};

struct TotalChanges {
  std::vector<TotalChange> all;  // In the order of the fields of StepTotals.
};

struct KernelChange {
  std::string name;
  std::string short_name;
  std::optional<std::string> functor;
  Change change{};
  TimeChange time;
  double baseline_count = 0;
  double candidate_count = 0;
};

struct GradientChange {
  std::string key;
  std::optional<GradientState> baseline;
  std::optional<GradientState> candidate;
};

struct FindingChange {
  std::string id;
  std::string code;
  bool gone = false;
  std::string message;
  std::optional<Nanos> predicted_gain_ns;
  std::optional<Nanos> seen_gain_ns;
};

enum class Metric : uint8_t { kStepTime, kSamplesPerSecond, kTokensPerSecond };
constexpr auto EnumNames(Metric /*tag*/) { return schema::Names("step_time", "samples_per_s", "tokens_per_s"); }

struct Throughput {
  double baseline = 0;
  double candidate = 0;
  double change_percent = 0;
};

struct KindChange {
  schema::StepKind kind{};
  TimeChange time;
  double change_percent = 0;
};

struct NewFault {
  std::string id;
  std::string code;
  std::string message;
};

struct SideGap {
  Gap gap;
  WhichSide side{};
};

struct Comparison {
  bool simulated = false;
  Verdict verdict{};
  std::string reason;
  std::optional<std::string> advice;
  std::optional<VerdictBasis> basis;
  std::optional<double> change_percent;
  std::optional<Nanos> delta_ns;
  std::optional<ConfidenceInterval> interval;
  double tolerance_percent = 0;
  std::optional<int64_t> more_runs;
  SideSummary baseline;
  SideSummary candidate;
  std::vector<Remark<TimeWarning>> warnings;
  std::vector<SettingDifference> differences;
  std::vector<Remark<Obstacle>> incomparable;
  std::optional<Nanos> explained_delta_ns;
  std::vector<CauseChange> causes;
  std::vector<Contribution> contributions;
  std::optional<Nanos> unexplained_ns;
  TotalChanges totals;
  FirstRows<KernelChange> kernels;
  FirstRows<GradientChange> gradients;
  FirstRows<FindingChange> findings;
  std::vector<SideGap> gaps;
  Metric metric{};
  std::optional<Throughput> throughput;
  std::vector<KindChange> kinds;
  std::vector<NewFault> new_faults;
};

void Declare(FieldList<KindChange>& f);
void Declare(FieldList<Contribution>& f);
void Declare(FieldList<KernelChange>& f);
void Declare(FieldList<GradientChange>& f);
void Declare(FieldList<FindingChange>& f);
void Declare(FieldList<Comparison>& f);

}  // namespace tracegraph
