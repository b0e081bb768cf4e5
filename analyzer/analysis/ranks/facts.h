// Reduces one rank to its facts: its collectives with their identity, what led up to each, and its clocks.
#pragma once

#include <span>

#include "analyzer/analysis/time_model.h"

namespace tracegraph {

// Without `graphs` there are no lead-ups.
RankFacts RankFactsOf(const Scope& scope, std::span<const StepGraph> graphs, const Paths& paths);
RankFacts RankFactsOf(const Digest& digest);

// Every collective of the trace. Lead-ups are left empty.
std::vector<RankCollective> FindParts(const Scope& scope, const Paths& paths);

// The path and name by which lead-ups go. They are the same on every rank that does the same.
std::pair<std::string, std::string> ActivityKey(const Trace& trace, const Paths& paths, const Edge& edge);

// The place among a rank's graphs of the only step that can hold the collective.
size_t StepOf(const RankCollective& part, std::span<const StepGraph> graphs);

// Finds where in a step's graph a rank arrives at a collective.
class ArrivalIndex {
 public:
  explicit ArrivalIndex(const StepGraph& step);

  // The collective's own work, or the host code that issues it. Null if this step does not have it.
  const Edge* EdgeOf(const RankCollective& part) const;

  // The host code that most of `time` falls in, of that which ends after `after`.
  const Edge* HostEdgeOver(Interval time, Nanos after) const;

 private:
  const Graph* graph_;
  absl::flat_hash_map<OpId, const Edge*> work_;
  std::vector<const Edge*> host_;  // By end.
};

}  // namespace tracegraph
