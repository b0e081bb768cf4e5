// Puts all ranks on one timeline, with bounds that hold as long as clocks drift by at most kDriftPpm. The only rule is
// data flow: if one rank's output depends on another's input, the second began before the first ended.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analyzer/analysis/ranks/offset_bounds.h"
#include "analyzer/analysis/ranks/pairing.h"

namespace tracegraph {

// An instant on one rank's CPU clock, or on the clock of the GPU that runs its collectives.
struct Stamp {
  size_t rank = 0;
  bool on_host = false;
  Nanos time = 0;
};

inline Stamp StartOf(const Member& member) { return {member.rank, member.part->on_host, member.part->time.start}; }

// How a rank's clock offset was estimated.
enum class Estimate : uint8_t { kReference, kSameHost, kAlignedEnds, kRecorded };
constexpr auto EnumNames(Estimate /*tag*/) {
  return schema::Names("reference", "same_host", "aligned_ends", "recorded_clock");
}

class Placement {
 public:
  Placement(std::span<const RankFacts> ranks, std::span<const MatchedCollective> matches, Gaps& gaps);

  // An estimate, within all the bounds, of what to add to a rank's times to get the first rank's.
  Nanos offset(size_t rank) const { return ranks_[rank].offset; }
  Estimate basis(size_t rank) const { return ranks_[rank].basis; }

  // The most that `b` can be later than `a`, by the first rank's clock. None if nothing bounds it.
  std::optional<Nanos> MostLater(const Stamp& a, const Stamp& b) const;

  // The upper bound on offset(b) - offset(a), at any time in the two ranks' windows.
  std::optional<Nanos> MostOffset(size_t a, size_t b) const;

  // The widest bound between any two ranks. None for one rank, or if any two are not bounded both ways.
  std::optional<Nanos> Uncertainty() const;

  const std::string& conflict() const { return conflict_; }  // Empty unless the constraints contradict each other.

 private:
  // A rank's times plus `delta` are on the time axis of the first rank on the same host.
  struct Rank {
    size_t host = 0;  // `host` and `device` are nodes of `bounds_`, and equal if the rank has no GPU collectives.
    size_t device = 0;
    size_t leader = 0;  // The first rank on the same host.
    Nanos delta = 0;
    Nanos offset = 0;
    Estimate basis = Estimate::kRecorded;
  };

  size_t NodeOf(const Stamp& stamp) const {
    return stamp.on_host ? ranks_[stamp.rank].host : ranks_[stamp.rank].device;
  }
  Nanos ErrorOf(const Stamp& stamp) const;
  size_t AddClocks();
  void Precedes(const Stamp& earlier, const Stamp& later, const std::string& what);
  void Constrain(const MatchedCollective& matched);
  void ConstrainByRequests(Gaps& gaps);
  std::map<size_t, Nanos> AlignEnds(std::span<const MatchedCollective> matches, size_t pivot) const;
  void EstimateOffsets(std::span<const MatchedCollective> matches, size_t clocks, size_t pivot);

  std::span<const RankFacts> facts_;
  std::vector<Rank> ranks_;
  OffsetBounds bounds_;
  std::vector<std::string> records_;                // Descriptions of the records that constraints come from.
  std::vector<std::pair<size_t, size_t>> reasons_;  // For each reason id: an index in `records_`, and a rank.
  std::string conflict_;
};

}  // namespace tracegraph
