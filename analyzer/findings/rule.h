// The interface of a rule, and wording helpers that rules share. Each rule has a file in rules/, and a row in rules.h.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "analyzer/analysis/analysis.h"
#include "analyzer/analysis/forecast/forecaster.h"
#include "analyzer/analysis/stalls.h"
#include "analyzer/base/format.h"
#include "analyzer/findings/claims.h"
#include "analyzer/findings/finding.h"
#include "analyzer/findings/mean_findings.h"

namespace tracegraph {

// A gain below 1/N of the steps' time is lost in the noise from run to run.
inline constexpr Nanos kLeastGainOneIn = 100;
// Whatever takes more than this part of the steps' time has a finding.
inline constexpr Nanos kLargeOneIn = 10;
// What a launch takes at most when nothing holds it up. A step with few calls has no typical one of its own.
inline constexpr Nanos kUsualCall = 10'000;

// What a rule looks at.
struct RuleInput {
  const Paths& paths() const { return analysis.paths(); }

  // Only rules with Basis::kReplay may assume that there is a model.
  const TimeModel& model() const { return *analysis.model(); }
  const Scope& slowest() const { return *model().slowest().front().scope; }

  // The smallest gain that is worth a finding.
  Nanos least() const { return std::max<Nanos>(model().wall_ns() / kLeastGainOneIn, 1); }
  // A cause that takes more than this is never left out.
  Nanos large() const { return analysis.WallTime() / kLargeOneIn; }

  // Calls `visit(step, edge, length)` for the pieces of the slowest rank's critical path that no fix in `claims`
  // changes.
  void ForEachUnclaimedPiece(const std::function<void(const StepGraph&, const Edge&, Nanos)>& visit) const;

  // Restricts `edit` to the edges that no fix in `claims` changes.
  Edit OnUnclaimed(Edit edit) const;
  // The calls of the slowest rank whose own time `claims` changes.
  absl::flat_hash_set<CallId> ClaimedCalls() const;

  bool Found(std::string_view code) const { return std::ranges::count(found, code, &Finding::code) > 0; }

  // " (step 6)" if the data comes from probed step 6, and otherwise empty.
  std::string When() const;

  const Analysis& analysis;
  const Findings& found;                // The findings of earlier rules.
  std::span<const AnalysedStep> steps;  // For rules about the run: its steps that were analysed one by one.
  Claims claims;                        // The fixes of the stalls found so far.
};

std::optional<SourceLine> SourceOfStack(const Analysis& analysis, const Scope& scope, StackId stack);

// The input of a rule that runs on each rank.
struct RankInput : RuleInput {
  // These need the rank's full trace, so they must not be called on a digest.
  const Scope& scope() const { return *selected.scope; }
  const Trace& trace() const { return scope().trace(); }
  const MemoryUse& memory() const { return analysis.MemoryOf(scope()); }
  const Dataflow& dataflow() const { return analysis.DataflowOf(scope()); }
  std::optional<SourceLine> SourceOf(StackId stack) const { return SourceOfStack(analysis, scope(), stack); }

  const RankProfile& rank;
  SelectedRank selected;
};

// What a rule needs in order to run, besides its evidence.
enum class Basis : uint8_t {
  kProfile,  // Only the RankProfile, so the rule runs on digests too.
  kEvents,   // The full trace, so ranks that are digests are skipped.
  kReplay,
  kRun,  // The times of all the steps. The rule is skipped if a flag chose some.
};

struct Rule {
  // A rule that looks at all ranks together.
  using ForTheRun = Findings (*)(const RuleInput&);
  // A rule that runs on each rank. Findings with the same id are merged into one, which names the ranks.
  using ForEachRank = Findings (*)(const RankInput&);

  std::variant<ForTheRun, ForEachRank> find;
  Category category{};
  Basis basis{};
  std::vector<Evidence> needs;
  std::vector<Evidence> uses;  // It runs without these, but its findings are limited where they are partial.
  bool claims = false;         // The rule finds stalls, and later rules skip the time that its fixes remove.
};

inline double Ratio(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
}

// What a model changes in the slowest rank's steps.
struct Changed {
  int64_t kernels = 0;
  int64_t groups = 0;
  Nanos time = 0;
  Nanos critical_ns = 0;
  PathId path;  // Where most of it is.
  const WorkPart* longest = nullptr;
};
Changed ChangedBy(const RuleInput& c, FixModel model);

// Gives the finding the model's forecast as its fix.
Finding WithForecast(const RuleInput& c, FixModel model, Finding finding);

// A span's name for a message.
std::string NameOf(const Paths& paths, PathId path);

// "in" and a span's name, or "outside any span".
std::string Where(const Paths& paths, PathId path);

// Text for `--select` that picks the path: the full path, or its last name if that is too long to print.
std::string SelectText(const Paths& paths, PathId path);

// "63% of the step (135 ms)"
std::string ShareOfStep(const RuleInput& c, Nanos time);

// The first few names, quoted, and how many more there are.
std::string ListOf(const std::vector<std::string>& names);

// Adds up time by path, to name the place where most of something is.
class PathTally {
 public:
  void Add(PathId path, Nanos time) { times_[path] += time; }
  PathId Heaviest(const Paths& paths) const;

 private:
  absl::flat_hash_map<PathId, Nanos> times_;
};

// The `most` entries of a sorted map whose `time` is largest, down to `least`, and any more that are over `large`.
template <typename Map>
auto Largest(const Map& groups, size_t most, Nanos least, Nanos large = kLargestTime) {
  std::vector<const typename Map::value_type*> entries;
  for (const auto& entry : groups) {
    if (entry.second.time >= least) entries.push_back(&entry);
  }
  std::ranges::stable_sort(entries, {}, [](const auto* entry) { return -entry->second.time; });
  while (entries.size() > most && entries.back()->second.time <= large) entries.pop_back();
  return entries;
}

}  // namespace tracegraph
