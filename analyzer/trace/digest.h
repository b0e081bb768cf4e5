// A rank's profile, as it is stored and sent. docs/ranks.md says what that can answer.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/trace/rank_facts.h"
#include "analyzer/trace/rank_profile.h"

namespace tracegraph {

inline constexpr std::string_view kDigestSchema = "tracegraph/digest/1";

struct Digest : RankProfile {
  RankFacts facts;
  std::vector<std::string> follow;  // The flags that choose the same steps on another rank.
};

}  // namespace tracegraph
