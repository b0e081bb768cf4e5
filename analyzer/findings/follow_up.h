// A follow-up command that a result suggests running on the same input.
#pragma once

#include <cstdint>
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
  std::optional<int64_t> step;  // For a follow-up about another step than the chosen one.
};

// A what-if forecast with one finding fixed.
struct FixRequest {
  std::string finding_id;
};

// The summary of one rank, which the user chooses.
struct RankSummaryRequest {};

using FollowUp = std::variant<QueryRequest, FixRequest, RankSummaryRequest>;

// Formats a follow-up as the user would ask for it. The CLI's Speller gives a shell command.
using Speller = std::function<std::string(const FollowUp&)>;

}  // namespace tracegraph
