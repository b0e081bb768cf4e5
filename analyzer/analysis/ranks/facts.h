// Reduces one rank to its RankFacts: its collectives, what each one waited for, and its clock bounds.
#pragma once

#include <span>

#include "analyzer/analysis/time_model.h"

namespace tracegraph {

// If `graphs` is empty, each collective's `lead_up` is left empty.
RankFacts RankFactsOf(const Scope& scope, std::span<const StepGraph> graphs, const Paths& paths);
RankFacts RankFactsOf(const Digest& digest);

// Every collective of the trace, with `lead_up` left empty.
std::vector<RankCollective> FindParts(const Scope& scope, const Paths& paths);

// The path and name that identify an edge's Activity. They are equal on all ranks that run the same code.
std::pair<std::string, std::string> ActivityKey(const Trace& trace, const Paths& paths, const Edge& edge);

// The index in a rank's `graphs` of the only step that can contain the collective.
size_t StepOf(const RankCollective& part, std::span<const StepGraph> graphs);

// Finds where in a step's graph a rank arrives at a collective.
class ArrivalIndex {
 public:
  explicit ArrivalIndex(const StepGraph& step);

  // The edge of the collective's kernel, or of the CPU code that issues it. Null if the collective is not in this step.
  const Edge* EdgeOf(const RankCollective& part) const;

  // Of the CPU edges that end after `after`, the one that overlaps `time` most.
  const Edge* HostEdgeOver(Interval time, Nanos after) const;

 private:
  const Graph* graph_;
  absl::flat_hash_map<OpId, const Edge*> work_;
  std::vector<const Edge*> host_;  // Sorted by end time.
};

}  // namespace tracegraph
