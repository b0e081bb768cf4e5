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
#include "analyzer/analysis/forecast/factors.h"
#include "analyzer/findings/coverage.h"
#include "analyzer/findings/follow_up.h"

namespace tracegraph {

// In the order in which findings are listed.
enum class Category : uint8_t { kFault, kSpeed, kWaste, kWarning };
constexpr auto EnumNames(Category /*tag*/) { return schema::Names("fault", "speed", "waste", "warning"); }

using Figure = std::variant<std::monostate, bool, int64_t, double, std::string>;

// A span path's share of what slow steps take beyond a typical one.
struct ExtraTime {
  std::string path;
  Nanos extra_ns = 0;
};

struct Finding {
  std::string_view code;
  // Distinguishes findings with the same code. It must be the same in every run, since the id is hashed from it.
  std::string subject;
  PathId path;
  std::optional<SourceLine> source;  // If the rule leaves it out, it comes from `fix`, or else from `path`.
  std::string message;
  std::string advice;
  bool in_host_code = false;    // Where stacks show what runs in that time, the message and the query say so.
  bool asks_what_runs = false;  // Advice on what they show then replaces this advice.
  QueryRequest query;           // A query that shows more of the evidence.
  std::vector<std::pair<std::string_view, Figure>> evidence;
  std::string_view assumes;  // What the replay of `fix` assumes, in words.
  Edit fix;
  Edit ceiling;  // If `fix` is "twice as fast", the same edit at infinite speed.
  Edit best;     // If `fix` is what a forecast expects, these are its two ends, and background producers set a floor.
  Edit worst;
  Nanos outside_ns = 0;  // What the fix saves outside the window.
  // How much of the steps' time it accounts for. A large cause is listed even if fixing it alone would gain little, and
  // one without a gain is ranked by this.
  Nanos owned_ns = 0;
  double weight = 0;  // If several ranks have the same finding, the one with the largest weight is shown.

  // A finding about the run's slow steps has its gain without a replay: what they add to the mean step.
  std::optional<Nanos> cost_ns;
  std::vector<int64_t> slow_steps;  // Their numbers, rising.
  std::vector<ExtraTime> parts;
  bool owns_parts = false;             // No finding about a single step can say more of them.
  std::vector<int64_t> skipped_steps;  // Where a finding about slow steps owns this one's time.
  std::string other_steps_path;        // Stands for `path` where that is in another step than the chosen one.

  // Set by findings.cc.
  std::string id;
  Category category{};
  std::optional<Nanos> gain_ns;
  std::optional<Nanos> gain_low_ns;
  std::optional<Nanos> gain_high_ns;
  std::optional<Nanos> ceiling_ns;
  std::vector<Evidence> limited_by;  // Evidence that the rule needs and that is only partly there.
};

// The edit for one end of the finding's range, or `fix`. Null if nothing changes.
Edit EditOf(const Finding& finding, Case which);

using Findings = std::vector<Finding>;

}  // namespace tracegraph
