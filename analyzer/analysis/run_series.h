// The steps that a run is judged by: those after warm-up that are whole, and that tracegraph did not hold up.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analyzer/trace/rank_profile.h"

namespace tracegraph {

struct RunStep {
  int64_t number = 0;
  Nanos time = 0;  // On the slowest rank.
  schema::StepWork work;
  bool recorded = false;  // The trace has its events, and not just its time.
  std::optional<Nanos> scheduler_wait_ns;
};

struct RunSeries {
  // Over `steps` and `blocks`.
  int64_t Count() const;
  double TotalTime() const;

  std::vector<RunStep> steps;  // By number.
  std::vector<schema::StepBlock> blocks;
  int64_t warmup = 0;      // How many steps came before them.
  bool host_only = false;  // The times are host times, which are all that a dump has of most steps.
  Nanos idle_ns = 0;       // A server's wait for requests, which is in no step's time.
  Nanos slowdown_ns = 0;   // What recording adds to a recorded step of a dump, if there are enough to tell.
};

// The first rank decides which steps there are. The series is empty for a recording that has no steps.
RunSeries SeriesOf(std::span<const RankProfile* const> ranks);

// Whether the rank's one chosen step is slower than a dump's others by more than recording it can have cost.
bool IsSlowByItself(const RankProfile& rank);

// The most that recording can have added to one of a dump's chosen steps.
Nanos HighestRecordingCost(const RankProfile& rank);

// The median time of the few unrecorded steps nearest to a step, or 0 if there are none.
Nanos TimeAround(const RunSeries& series, int64_t number);

// What each step would take if it were typical of its kind and size. For one with too few peers, that is its own time.
std::vector<double> TypicalTimes(std::span<const RunStep> steps);

}  // namespace tracegraph
