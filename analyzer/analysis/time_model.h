// The dependency graphs of the chosen steps, and what they would take after some edits. Ranks wait for each other in
// their paired collectives, and the slowest stands for the run.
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

// A rank comes to a collective `into` one of its edges or, without one, always when it did.
struct RankArrival {
  size_t rank = 0;
  const Edge* edge = nullptr;
  Nanos into = 0;
  Nanos measured = 0;  // On the first rank's clock.
};

// An edge that ends `transfer` after the last of its start and its peers' arrivals.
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
  Nanos offset = 0;                     // To the first rank's clock.
  std::vector<RankLink> links;          // By edge.
};

struct JointPiece {
  const StepGraph* step;
  const Edge* edge;
  Nanos length;
};

// A change to the program, as what it does to a step's lags. It must suit any rank's graph, since all get it.
using Edit = std::function<void(const StepGraph&, Lags&)>;

// Calls `change(edge, lag)` for every edge.
template <typename Change>
void ForEachLag(const StepGraph& step, Lags& lags, Change change) {
  for (size_t i = 0; i < lags.size(); ++i) change(step.graph.edges[i], lags[i]);
}

struct Outcome {
  std::vector<JointPiece> path;  // The critical one, across ranks; each step's from its end backwards.
  Nanos wall_ns = 0;             // The sum of its lengths.
};

// Whether kernels that ran one after another may be made to overlap. The replay would let them do so at no cost.
enum class NewOverlap : uint8_t { kFree, kNone };

// From this length on, a wait of launched work for nothing that the trace shows is no latency.
inline constexpr Nanos kLongestLatency = 1'000'000;

class TimeModel {
 public:
  // Nothing, and a gap in `why_not`, where the evidence is too thin to replay.
  static std::optional<TimeModel> Of(const Selection& selection, Gaps& why_not);

  TimeModel(TimeModel&&) = default;  // A copy's replays would point into the original.
  TimeModel& operator=(TimeModel&&) = default;

  const std::vector<std::vector<StepGraph>>& ranks() const { return ranks_; }
  std::span<const StepGraph> slowest() const { return ranks_[slowest_]; }
  Nanos wall_ns() const { return wall_ns_; }

  // From then on, ranks wait for each other. The job's ranks must be this model's.
  void Link(const Job& job);

  // Of the rank that is slowest after the edits.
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

// Why the steps cannot be replayed, if so.
std::optional<std::string> WhyNoReplay(const Scope& scope);

}  // namespace tracegraph
