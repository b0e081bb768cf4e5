// Matches collectives across ranks: by sequence number or, without one, by launch order and timing.
#pragma once

#include <span>
#include <vector>

#include "analyzer/trace/trace.h"

namespace tracegraph {

enum class Pairing : uint8_t { kIdentity, kPinned, kInferred };
constexpr auto EnumNames(Pairing /*tag*/) { return schema::Names("identity", "pinned", "inferred"); }

struct Member {
  size_t rank = 0;  // The index in the list of ranks, not the rank's number.
  const RankCollective* part = nullptr;
};

// One collective, with two or more members in rank order.
struct MatchedCollective {
  Pairing pairing{};
  std::vector<Member> members;
};

// The matches, group by group and in order. Groups that cannot be matched, and inferred matches, are reported in
// `gaps`.
std::vector<MatchedCollective> PairCollectives(std::span<const RankFacts> ranks, std::span<const Pin> pins, Gaps& gaps);

// Whether, as a rule, no rank can finish this kind of collective before all ranks have begun it.
// `RankCollective::proves` says whether that is certain.
bool EndsTogether(schema::CollectiveKind kind);

// What must be added to `b`'s times to get `a`'s, if they share a host's clock.
std::optional<Nanos> KnownOffset(const RankFacts& a, const RankFacts& b);

// The same offset from the recorded base times, even if the ranks ran on different hosts.
std::optional<Nanos> RecordedOffset(const RankFacts& a, const RankFacts& b);

}  // namespace tracegraph
