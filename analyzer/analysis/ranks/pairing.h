// Says which ranks' parts are one collective: by identity or, without that, by order and fit.
#pragma once

#include <span>
#include <vector>

#include "analyzer/trace/trace.h"

namespace tracegraph {

enum class Pairing : uint8_t { kIdentity, kPinned, kInferred };
constexpr auto EnumNames(Pairing /*tag*/) { return schema::Names("identity", "pinned", "inferred"); }

struct Member {
  size_t rank = 0;  // Its place among the ranks that were given.
  const RankCollective* part = nullptr;
};

// One collective, with two members or more, in the order of their ranks.
struct MatchedCollective {
  Pairing pairing{};
  std::vector<Member> members;
};

// Group by group, in order. What is refused or inferred goes to `gaps`.
std::vector<MatchedCollective> PairCollectives(std::span<const RankFacts> ranks, std::span<const Pin> pins, Gaps& gaps);

// Whether no rank can finish it before all have begun, as a rule. `RankCollective::proves` says whether that
// is certain.
bool EndsTogether(schema::CollectiveKind kind);

// What must be added to `b`'s times to get `a`'s, if they share a host's clock.
std::optional<Nanos> KnownOffset(const RankFacts& a, const RankFacts& b);

// The same by what their clocks said, wherever they were.
std::optional<Nanos> RecordedOffset(const RankFacts& a, const RankFacts& b);

}  // namespace tracegraph
