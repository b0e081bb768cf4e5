// A finding is a ranked claim with its evidence. Each rule is one function in a file named after it, listed once in
// findings.cc, which replays its fix, drops what is too small, and ranks the rest.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/base/format.h"
#include "analyzer/findings/coverage.h"
#include "analyzer/findings/follow_up.h"

namespace tracegraph {

// In the order of their rank.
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

  // Set by findings.cc.
  std::string id;
  Category category{};
  std::optional<Nanos> gain_ns;
  std::optional<Nanos> ceiling_ns;
  std::vector<Evidence> limited_by;  // What it needs and has only in part.
};

using Findings = std::vector<Finding>;

// What a rule looks at.
struct RuleInput {
  const Paths& paths() const { return analysis.paths(); }

  // Only for rules that are listed as needing it.
  const TimeModel& model() const { return *analysis.model(); }
  const Trace& trace() const { return model().slowest().front().trace(); }

  // Less than this is not worth a finding.
  Nanos least() const { return std::max<Nanos>(model().wall_ns() / 100, 1); }

  // Calls `visit(edge, length)` for the pieces of the slowest rank's critical path that `claims` leaves alone.
  void ForEachUnclaimedPiece(const std::function<void(const StepGraph&, const Edge&, Nanos)>& visit) const;

  // `edit`, but only on the edges that `claims` leaves alone.
  Edit OnUnclaimed(Edit edit) const;

  bool Found(std::string_view code) const { return std::ranges::count(found, code, &Finding::code) > 0; }

  // " (update 6)" if that is the probed one, and else nothing.
  std::string When() const;

  const Analysis& analysis;
  const Findings& found;     // So far.
  std::vector<Edit> claims;  // The fixes of the stalls found so far. A cause belongs to the first finding to claim it.
};

// A span's name for a message.
std::string NameOf(const Paths& paths, PathId path);

// The same after "in", or "outside any span".
std::string Where(const Paths& paths, PathId path);

// Text for `--select` that picks the path: its own, or its name where that is too long to print.
std::string SelectText(const Paths& paths, PathId path);

// The first few, quoted, and how many more there are.
std::string ListOf(const std::vector<std::string>& names);

// Adds up time by path, to name the place where most of something is.
class PathTally {
 public:
  void Add(PathId path, Nanos time) { times_[path] += time; }
  PathId Heaviest(const Paths& paths) const;

 private:
  absl::flat_hash_map<PathId, Nanos> times_;
};

// The `most` entries of a sorted map with the largest `time`, down to `least`.
template <typename Map>
auto Largest(const Map& groups, size_t most, Nanos least) {
  std::vector<const typename Map::value_type*> entries;
  for (const auto& entry : groups) {
    if (entry.second.time >= least) entries.push_back(&entry);
  }
  std::ranges::stable_sort(entries, {}, [](const auto* entry) { return -entry->second.time; });
  if (entries.size() > most) entries.erase(entries.begin() + static_cast<ptrdiff_t>(most), entries.end());
  return entries;
}

Findings FindSlowRank(const RuleInput& c);
Findings FindPageableCopies(const RuleInput& c);
Findings FindSyncDrains(const RuleInput& c);
Findings FindAllocationCalls(const RuleInput& c);
Findings FindModuleLoading(const RuleInput& c);
Findings FindHostStalls(const RuleInput& c);
Findings FindLaunchBound(const RuleInput& c);
Findings FindFusableChains(const RuleInput& c);
Findings FindExposedCommunication(const RuleInput& c);
Findings FindDominantKernels(const RuleInput& c);
Findings FindDominantSpans(const RuleInput& c);
Findings FindTimeBetweenSteps(const RuleInput& c);
Findings FindNonFiniteValues(const RuleInput& c);
Findings FindMissingGradients(const RuleInput& c);
Findings FindZeroGradients(const RuleInput& c);
Findings FindCheckpointMismatch(const RuleInput& c);
Findings FindInputGradients(const RuleInput& c);
Findings FindFloat64Work(const RuleInput& c);
Findings FindRepeatedCasts(const RuleInput& c);
Findings FindSmallViews(const RuleInput& c);
Findings FindRetainedMemory(const RuleInput& c);
Findings FindReusableBuffers(const RuleInput& c);
Findings FindIdleReserve(const RuleInput& c);
Findings FindScaleOverflow(const RuleInput& c);
Findings FindWarmUp(const RuleInput& c);
Findings FindUnrepresentativeStep(const RuleInput& c);
Findings FindCaptureDistortion(const RuleInput& c);
Findings FindLastingSlowdown(const RuleInput& c);
Findings FindOversubscription(const RuleInput& c);

}  // namespace tracegraph
