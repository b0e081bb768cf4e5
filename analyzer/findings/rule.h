// What a rule is, what it looks at, and the words that rules share. Each rule has a file in rules/, and a row in
// rules.h.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/base/format.h"
#include "analyzer/findings/finding.h"

namespace tracegraph {

// A gain below this part of the steps' time is lost in the noise from run to run.
inline constexpr Nanos kLeastGainOneIn = 100;

// What a rule looks at.
struct RuleInput {
  const Paths& paths() const { return analysis.paths(); }

  // These are only for rules that need the replay.
  const TimeModel& model() const { return *analysis.model(); }
  const Scope& slowest() const { return *model().slowest().front().scope; }

  // Less than this is not worth a finding.
  Nanos least() const { return std::max<Nanos>(model().wall_ns() / kLeastGainOneIn, 1); }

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

// What a rule looks at that runs on each rank.
struct RankInput : RuleInput {
  // These four are only for rules that need events.
  const Scope& scope() const { return *selected.scope; }
  const Trace& trace() const { return scope().trace(); }
  const MemoryUse& memory() const { return analysis.MemoryOf(scope()); }
  const Dataflow& dataflow() const { return analysis.DataflowOf(scope()); }

  const RankProfile& rank;
  SelectedRank selected;
};

// What a rule cannot run without, beyond its evidence.
enum class Basis : uint8_t {
  kProfile,  // Nothing: it runs on digests too.
  kEvents,   // It passes over ranks that are digests.
  kReplay,
};

struct Rule {
  // It sees all ranks together.
  using ForTheRun = Findings (*)(const RuleInput&);
  // It runs on each rank. Findings with one id become one, which says on which ranks it was found.
  using ForEachRank = Findings (*)(const RankInput&);

  std::variant<ForTheRun, ForEachRank> find;
  Category category{};
  Basis basis{};
  std::vector<Evidence> needs;
  bool claims = false;  // It finds stalls, and later rules leave alone what its fixes change.
};

inline double Ratio(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
}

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

// The `most` entries of a sorted map whose `time` is largest, down to `least`.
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

}  // namespace tracegraph
