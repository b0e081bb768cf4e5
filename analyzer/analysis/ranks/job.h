// All ranks together: matches their collectives, aligns their clocks, and charges each wait to the rank that arrived
// last.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "analyzer/analysis/ranks/placement.h"

namespace tracegraph {

// Totals over the chosen steps. `waited` and `caused` are estimates. The two bounds hold for any clock offsets that the
// trace allows.
struct RankWaits {
  Nanos waited = 0;
  Nanos caused = 0;
  Nanos caused_at_least = 0;
  Nanos caused_at_most = 0;
  int64_t came_last = 0;
  int64_t paired = 0;  // How many of the rank's collectives were matched with other ranks'.
};

struct PartWait {
  const MatchedCollective* matched = nullptr;
  size_t last = 0;  // The rank that arrived last, by the estimated clock offsets.
  bool certain = false;
  Nanos wait = 0;
};

class Job {
 public:
  Job(std::vector<RankFacts> ranks, std::span<const Pin> pins);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  const std::vector<RankFacts>& ranks() const { return ranks_; }
  const Placement& placement() const { return placement_; }
  const Gaps& gaps() const { return gaps_; }
  std::optional<Nanos> uncertainty() const { return uncertainty_; }

  // If the clock constraints contradict each other, `matches` is empty, `waits` is all zeros and WaitOf returns null.
  const std::vector<MatchedCollective>& matches() const { return matches_; }
  const std::vector<RankWaits>& waits() const { return waits_; }
  const PartWait* WaitOf(const RankCollective& part) const;

  // When the member starts the collective, on the first rank's clock by the estimated offsets.
  Nanos Arrival(const Member& member) const { return member.part->time.start + placement_.offset(member.rank); }

 private:
  void Charge(const MatchedCollective& matched);

  std::vector<RankFacts> ranks_;
  Gaps gaps_;
  std::vector<MatchedCollective> matches_;
  Placement placement_;
  std::optional<Nanos> uncertainty_;
  std::vector<RankWaits> waits_;
  absl::flat_hash_map<const RankCollective*, PartWait> part_waits_;
};

}  // namespace tracegraph
