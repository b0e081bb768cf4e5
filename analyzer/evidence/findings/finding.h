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

#include "analyzer/evidence/coverage.h"
#include "analyzer/evidence/inquiry.h"
#include "analyzer/trace/wording.h"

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
  std::string query;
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
struct Case {
  const Paths& paths() const { return inquiry.paths(); }

  // Only for rules that are listed as needing it.
  const TimeModel& model() const { return *inquiry.model(); }
  const Trace& trace() const { return model().slowest().front().trace(); }

  // Less than this is not worth a finding.
  Nanos least() const { return std::max<Nanos>(model().wall_ns() / 100, 1); }

  // Calls `visit(edge, length)` for the pieces of the slowest rank's critical path that `claims` leaves alone.
  void ForEachUnclaimedPiece(const std::function<void(const UpdateGraph&, const Edge&, Nanos)>& visit) const;

  // `edit`, but only on the edges that `claims` leaves alone.
  Edit OnUnclaimed(Edit edit) const;

  bool Found(std::string_view code) const { return std::ranges::count(found, code, &Finding::code) > 0; }

  // " (update 6)" if that is the probed one, and else nothing.
  std::string When() const;

  const Inquiry& inquiry;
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

Findings FindSlowRank(const Case& c);
Findings FindPageableCopies(const Case& c);
Findings FindSyncDrains(const Case& c);
Findings FindAllocationCalls(const Case& c);
Findings FindModuleLoading(const Case& c);
Findings FindHostStalls(const Case& c);
Findings FindLaunchBound(const Case& c);
Findings FindFusableChains(const Case& c);
Findings FindExposedCommunication(const Case& c);
Findings FindDominantKernels(const Case& c);
Findings FindDominantSpans(const Case& c);
Findings FindTimeBetweenUpdates(const Case& c);
Findings FindNonFiniteValues(const Case& c);
Findings FindMissingGradients(const Case& c);
Findings FindZeroGradients(const Case& c);
Findings FindCheckpointMismatch(const Case& c);
Findings FindInputGradients(const Case& c);
Findings FindFloat64Work(const Case& c);
Findings FindRepeatedCasts(const Case& c);
Findings FindSmallViews(const Case& c);
Findings FindRetainedMemory(const Case& c);
Findings FindReusableBuffers(const Case& c);
Findings FindIdleReserve(const Case& c);
Findings FindScaleOverflow(const Case& c);
Findings FindWarmUp(const Case& c);
Findings FindUnrepresentativeUpdate(const Case& c);
Findings FindCaptureDistortion(const Case& c);
Findings FindLastingSlowdown(const Case& c);
Findings FindOversubscription(const Case& c);

}  // namespace tracegraph
