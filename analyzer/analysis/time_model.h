// The dependency graphs of the chosen steps, and how long the steps would take after some edits. Ranks wait for each
// other in matched collectives, and the slowest rank sets the run's time.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "analyzer/analysis/replay.h"
#include "analyzer/link/selection.h"

namespace tracegraph {

class Job;

// When a rank arrives at a collective: `into` nanoseconds after the start of `edge` or, if `edge` is null, always at
// the `measured` time.
struct RankArrival {
  size_t rank = 0;
  const Edge* edge = nullptr;
  Nanos into = 0;
  Nanos measured = 0;  // On the first rank's clock.
};

// A collective's edge. It ends `transfer` after its own start or the last peer's arrival, whichever is later.
struct RankLink {
  size_t edge = 0;
  Nanos transfer = 0;
  std::shared_ptr<const std::vector<RankArrival>> peers;
};

struct StepGraph {
  const Trace& trace() const { return scope->trace(); }

  const Scope* scope;
  const Step* step;
  Graph graph;
  Replay measured;
  std::map<int64_t, Nanos> compute_ns;  // For each device, the union of the step's kernels within the window.
  Nanos offset = 0;                     // Add this to get times on the first rank's clock.
  std::vector<RankLink> links;          // Sorted by edge.
};

struct JointPiece {
  const StepGraph* step;
  const Edge* edge;
  Nanos length;
};

// A change to the program, expressed as a change to a step's lags. It is applied to every rank's graph, so it must work
// on any of them.
using Edit = std::function<void(const StepGraph&, Lags&)>;

// Calls `change(edge, lag)` for every edge.
template <typename Change>
void ForEachLag(const StepGraph& step, Lags& lags, Change change) {
  for (size_t i = 0; i < lags.size(); ++i) change(step.graph.edges[i], lags[i]);
}

struct Outcome {
  std::vector<JointPiece> path;  // The critical path across ranks, each step's from its end backwards.
  Nanos wall_ns = 0;             // The replayed time of the steps.
};

// Whether an edit may make kernels overlap that ran one after another. With kFree, the replay overlaps them at no cost.
enum class NewOverlap : uint8_t { kFree, kNone };

// Queued work that waits this long for no recorded reason counts as unexplained time, not as latency.
inline constexpr Nanos kLongestLatency = 1'000'000;

// Whether the edge is time in a call. Work can start before its launch returns, and then its launch edge is that too.
bool IsInCall(const StepGraph& step, const Edge& edge);

// Whether, for `length` of the critical path, work or a sync waits here for nothing that the trace shows.
bool IsUnexplained(const StepGraph& step, const Edge& edge, Nanos length);

class TimeModel {
 public:
  // Returns nullopt, and adds a gap to `why_not`, if the trace has too little data to replay.
  static std::optional<TimeModel> Of(const Selection& selection, Gaps& why_not);

  TimeModel(TimeModel&&) = default;  // Move only: a copy's replays would point into the original.
  TimeModel& operator=(TimeModel&&) = default;

  const std::vector<std::vector<StepGraph>>& ranks() const { return ranks_; }
  std::span<const StepGraph> slowest() const { return ranks_[slowest_]; }
  Nanos wall_ns() const { return wall_ns_; }

  // Makes ranks wait for each other's collectives in later replays. `job` must have the same ranks as this model.
  void Link(const Job& job);

  // The outcome for the rank that is slowest after the edits.
  Outcome After(std::span<const Edit> edits, NewOverlap overlap, bool with_path = true) const;
  Nanos GainOf(const Edit& edit) const {
    return wall_ns_ - After({&edit, 1}, NewOverlap::kNone, /*with_path=*/false).wall_ns;
  }

  // What had to be inferred, and what is left unexplained.
  Gaps gaps() const;

 private:
  TimeModel() = default;

  std::vector<std::vector<StepGraph>> ranks_;
  size_t slowest_ = 0;
  Nanos wall_ns_ = 0;
};

// The reason that the steps cannot be replayed, or nullopt if they can.
std::optional<std::string> WhyNoReplay(const Scope& scope);

}  // namespace tracegraph
