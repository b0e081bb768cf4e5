// Replays one step on all ranks together. A collective ends a transfer's time after the last rank arrives.
#pragma once

#include <span>
#include <vector>

#include "analyzer/analysis/ranks/job.h"
#include "analyzer/analysis/time_model.h"

namespace tracegraph {

// Gives each graph its `offset` and its `links`. `ranks` are in the job's order.
void LinkRanks(const Job& job, std::vector<std::vector<StepGraph>>& ranks);

class JointReplay {
 public:
  // Takes each rank's edited lags, and sets those of the linked edges to what they would then be.
  JointReplay(std::vector<const StepGraph*> steps, std::vector<Lags>& lags);

  // Follows `local`, one rank's own path, until it waits for another rank, and goes on there. The lengths keep their
  // sum.
  void AddPath(size_t rank, const Replay& local, std::vector<JointPiece>& path) const;

 private:
  struct Waited {
    const RankArrival* peer;
    Nanos transfer;
  };

  struct Progress {
    Column<Node, Nanos> times;  // Of the nodes so far.
    Column<Node, const Edge*> waited_for;
    absl::flat_hash_map<const Edge*, Waited> waits;
    size_t next_link = 0;
    Nanos offset = 0;
  };

  // Returns false if it has to stop for a peer. With `force` it takes that peer's measured time, once.
  bool AddNode(size_t rank, Lags& lags, bool force);
  std::optional<Nanos> TimeOf(const RankArrival& arrival, bool force) const;

  std::vector<const StepGraph*> steps_;
  std::vector<Progress> ranks_;
};

}  // namespace tracegraph
