// A question that a result suggests asking next, of the same input.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>

namespace tracegraph {

struct QueryRequest {
  std::string kind;
  std::string select;
  std::string sort;  // A column, with ":asc" or ":desc" if wanted. Empty for the kind's own order.
  std::optional<size_t> offset;
  size_t limit = 50;
};

// A forecast with one finding fixed.
struct FixRequest {
  std::string finding_id;
};

// The summary of one rank, which the user is to name.
struct RankSummaryRequest {};

using FollowUp = std::variant<QueryRequest, FixRequest, RankSummaryRequest>;

// Writes a follow-up as the user would ask for it. The command line's gives a shell command.
using Speller = std::function<std::string(const FollowUp&)>;

}  // namespace tracegraph
