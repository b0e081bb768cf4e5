// Replays one step on all ranks together. A collective ends its transfer time after the last rank arrives.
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
  // `lags` holds each rank's edited lags. Steps the lags of the linked edges to include the wait for other ranks.
  JointReplay(std::vector<const StepGraph*> steps, std::vector<Lags>& lags);

  // Appends the cross-rank critical path to `path`: it follows `local`, one rank's own path, until that waits for
  // another rank, and continues on that rank. The lengths still sum to `local.wall_ns`.
  void AddPath(size_t rank, const Replay& local, std::vector<JointPiece>& path) const;

 private:
  struct Waited {
    const RankArrival* peer;
    Nanos transfer;
  };

  struct Progress {
    Column<Node, Nanos> times;  // The times of the nodes replayed so far.
    Column<Node, const Edge*> waited_for;
    absl::flat_hash_map<const Edge*, Waited> waits;
    size_t next_link = 0;
    Nanos offset = 0;
  };

  // Replays the rank's next node. Returns false if that needs a peer's arrival that is not replayed yet. With `force`,
  // uses the peer's measured arrival for this node instead.
  bool AddNode(size_t rank, Lags& lags, bool force);
  std::optional<Nanos> TimeOf(const RankArrival& arrival, bool force) const;

  std::vector<const StepGraph*> steps_;
  std::vector<Progress> ranks_;
};

}  // namespace tracegraph
