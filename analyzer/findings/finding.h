// A finding is a claim about the chosen steps, with its evidence and its fix.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/findings/coverage.h"
#include "analyzer/findings/follow_up.h"

namespace tracegraph {

// In the order in which findings are listed.
enum class Category : uint8_t { kFault, kSpeed, kWaste, kWarning };
constexpr auto EnumNames(Category /*tag*/) { return schema::Names("fault", "speed", "waste", "warning"); }

using Figure = std::variant<std::monostate, bool, int64_t, double, std::string>;

struct Finding {
  std::string_view code;
  std::string subject;  // Tells it from others of its code, in words that are the same in every run.
  PathId path;
  std::string message;
  std::string advice;
  QueryRequest query;  // Shows more of its evidence.
  std::vector<std::pair<std::string_view, Figure>> evidence;
  std::string_view assumes;  // What the fix does, as it is replayed.
  Edit fix;
  Edit ceiling;          // Where the fix is "twice as fast": the same at infinite speed.
  Nanos outside_ns = 0;  // What the fix saves outside the window.
  double weight = 0;     // Of several ranks with the same finding, the one with the most weight is shown.

  // Set by findings.cc.
  std::string id;
  Category category{};
  std::optional<Nanos> gain_ns;
  std::optional<Nanos> ceiling_ns;
  std::vector<Evidence> limited_by;  // What it needs and has only in part.
};

using Findings = std::vector<Finding>;

}  // namespace tracegraph
