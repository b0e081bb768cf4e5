// The chosen steps' critical path, by cause.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "analyzer/analysis/time_model.h"

namespace tracegraph {

struct PathShare {
  Cause cause{};
  PathId path;
  std::string name;  // The kernel's or the call's name, if the cause is one of those.
  int64_t pieces = 0;
  Nanos time = 0;
  Nanos longest = 0;
  std::optional<Nanos> slack;  // The smallest slack among the share's pieces.
  int64_t rank = 0;
};

// Sums pieces of one trace's edges by cause, path and name. Latencies are grouped by span only, since the kernel that
// follows a latency says little about it.
class ShareTally {
 public:
  explicit ShareTally(const Trace& trace) : trace_(&trace) {}

  PathShare& operator[](const Edge& edge);
  PathShare& Add(const Edge& edge, Nanos length);

  // Longest first.
  std::vector<PathShare> Sorted(const Column<PathNode, uint32_t>& path_order) &&;

 private:
  const Trace* trace_;
  std::map<std::tuple<Cause, PathId, std::string>, PathShare> shares_;
  absl::flat_hash_map<std::tuple<Cause, PathId, NameId>, PathShare*> known_;
};

// The shares' times sum to the outcome's `wall_ns`.
std::vector<PathShare> PathOf(const Outcome& outcome, const Paths& paths);

// The measured critical path, plus the slowest rank's work that is off the path, with its slack.
std::vector<PathShare> PathWithSlack(const TimeModel& model, const Paths& paths);

}  // namespace tracegraph
