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
  std::string name;  // Of the kernel or the call, if it is one.
  int64_t pieces = 0;
  Nanos time = 0;
  Nanos longest = 0;
  std::optional<Nanos> slack;  // The least of any of its pieces.
  int64_t rank = 0;
};

// Adds up pieces of one trace's edges by cause, path and name. A latency goes by its span alone: which kernel it came
// before says little.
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

// The times sum to the outcome's.
std::vector<PathShare> PathOf(const Outcome& outcome, const Paths& paths);

// As measured. The slowest rank's work that is off the path is listed too, with its slack.
std::vector<PathShare> PathWithSlack(const TimeModel& model, const Paths& paths);

}  // namespace tracegraph
