#include "analyzer/findings/gap_list.h"

#include <algorithm>
#include <map>
#include <string>

#include "analyzer/analysis/range_match.h"
#include "analyzer/analysis/ranks/straggler.h"
#include "analyzer/base/format.h"
#include "schema/dump.h"

namespace tracegraph {
namespace {

constexpr size_t kLongestMessage = 300;
constexpr int64_t kMostOfOneCode = 3;
constexpr GapKind kLateRankUnproved{"late_rank_unproved",
                                    "two barriers in a row within the recording would tighten them"};

bool ExplainsNoDevice(const Gap& gap) {
  using enum schema::CaptureGap;
  const std::optional<schema::CaptureGap> code = schema::ParseEnum<schema::CaptureGap>(gap.code);
  return code && *code <= kCuptiFailed;
}

void AddDeviceGaps(const Scope& scope, Gaps& gaps) {
  const Trace& trace = scope.trace();
  int64_t untimed = 0;
  int64_t orphans = 0;
  int64_t early = 0;
  Nanos earliest = 0;
  for (const OpId id : scope.ops()) {
    const DeviceOp& op = trace.ops[id];
    untimed += op.timed ? 0 : 1;
    orphans += op.call ? 0 : 1;
    if (!op.timed || !op.call || op.time.start >= op.launched_at) continue;
    ++early;
    earliest = std::max(earliest, op.launched_at - op.time.start);
  }
  int64_t lacking = 0;
  int64_t lacking_graphs = 0;
  for (const CallId id : scope.calls()) {
    const Call& call = trace.calls[id];
    if (call.lacks_work) ++(call.role == schema::ApiRole::kGraphLaunch && !trace.capture ? lacking_graphs : lacking);
  }
  gaps.Count(gap::kGraphWorkMissing, lacking_graphs, "graph launch",
             "without device work, so the GPU was busier than shown");
  if (trace.calls.empty() && std::exchange(orphans, 0) > 0) {
    gaps.Add(gap::kNoCalls,
             "no launch was recorded, so device work belongs to no span, and to an update only by its time");
  }
  gaps.Count(gap::kUntimedWork, untimed, "device operation", "without usable times, left out of all totals");
  gaps.Count(gap::kWorkWithoutLaunch, orphans, "device operation", "without a launch record, counted under no span");
  gaps.Count(gap::kLaunchWithoutWork, lacking, "launch", "without a device record");
  gaps.Count(gap::kDeviceClockSkew, early, "device operation",
             fmt::format("stamped up to {} before the launch", FormatDuration(earliest)));
}

Gaps UnmatchedRanges(const Selection& selection) {
  constexpr int64_t kMostNamed = 6;
  Gaps gaps;
  int64_t count = 0;
  std::string names;
  for (const RangeMatch& match : MatchRanges(selection).value_or(std::vector<RangeMatch>())) {
    if (match.in_trace && match.in_reports) continue;
    if (++count <= kMostNamed)
      names += fmt::format("{}{} ({} only)", count == 1 ? "" : ", ", Quote(Shorten(match.name, 32)),
                           match.in_trace ? "trace" : "reports");
  }
  gaps.Count(gap::kUnmatchedRanges, count, "range name",
             "on one side only: " + names + (count > kMostNamed ? ", ..." : ""));
  return gaps;
}

}  // namespace

Gaps GapsOf(const Scope& scope) {
  const Trace& trace = scope.trace();
  Gaps gaps = trace.gaps;
  if (trace.digest) return gaps;
  if (trace.device_tracing) {
    AddDeviceGaps(scope, gaps);
  } else if (std::ranges::none_of(gaps.all(), ExplainsNoDevice) && trace.has_timeline && trace.unplaced_busy.empty() &&
             scope.reported().kernels.empty()) {
    gaps.Add(gap::kNoDeviceData, "the trace has no device activity");
  }
  if (!trace.has_timeline) {
    gaps.Add(gap::kNoTimeline,
             "summary reports hold totals and no events, so there is no update time and no idle time");
  } else if (scope.spans().empty()) {
    gaps.Add(gap::kNoSpans, "the update has no spans");
  }
  const auto cut =
      std::ranges::count_if(scope.spans(), [&trace](SpanId id) { return trace.spans[id].cut != schema::Cut::kNone; });
  gaps.Count(gap::kSpansCut, cut, "span", "cut by the edge of the recording");
  if (const Step& last = scope.steps().back(); last.state == schema::StepState::kPartial) {
    gaps.Add(gap::kPartialUpdate,
             fmt::format("update {} has no end marker, so it runs to the last event", last.number));
  }
  if (trace.provenance.phase == "train" && trace.gradients.empty() && !gaps.Has(gap::kNoGradients) &&
      !gaps.Has(gap::kNoProbedUpdate) && !gaps.Has(gap::kGraphedUpdate))
    gaps.Add(gap::kNoGradients, "no gradients recorded");
  if (trace.memory_tracing && trace.memory.empty()) {
    gaps.Add(gap::kNoAllocations, "nothing was allocated or freed during the capture, so peak memory is unknown");
  } else if (trace.device_tracing && trace.memory.empty()) {
    gaps.Add(gap::kNoMemory, "no memory events recorded, so peak memory is unknown");
  }
  return gaps;
}

std::vector<Gap> ListGaps(const Selection& selection) {
  struct Shared {
    size_t row;
    int64_t first_rank;
    int64_t last_rank;
    int64_t ranks;
  };
  std::vector<Gap> list = selection.run->gaps.all();
  list.insert(list.end(), selection.gaps.all().begin(), selection.gaps.all().end());
  Gaps unmatched = UnmatchedRanges(selection);
  unmatched.Count(
      gap::kDigest,
      std::ranges::count_if(selection.scopes, [](const Scope& scope) { return scope.trace().digest.has_value(); }),
      "rank", "read as digests, which keep totals, breakdowns and collectives");
  list.insert(list.end(), unmatched.all().begin(), unmatched.all().end());
  std::map<std::string, Shared> by_code;
  for (const Scope& scope : selection.scopes) {
    const int64_t rank = scope.trace().rank;
    const Gaps gaps = GapsOf(scope);
    for (const Gap& gap : gaps.all()) {
      const auto [entry, added] = by_code.try_emplace(gap.code, Shared{list.size(), rank, rank, 1});
      Shared& shared = entry->second;
      if (added) {
        list.push_back(gap);
        continue;
      }
      Gap& first = list[shared.row];
      if (gap.count) first.count = first.count.value_or(0) + *gap.count;
      if (rank == shared.first_rank && first.message.size() < kLongestMessage) first.message += "; " + gap.message;
      if (std::exchange(shared.last_rank, rank) != rank) ++shared.ranks;
    }
  }
  for (const auto& [code, shared] : by_code) {
    std::string& message = list[shared.row].message;
    message = Shorten(message, kLongestMessage);
    if (selection.scopes.size() == 1) continue;
    message += shared.ranks == 1 ? fmt::format(" (rank {})", shared.first_rank)
                                 : fmt::format(" (rank {}; likewise on {} more)", shared.first_rank, shared.ranks - 1);
  }
  return list;
}

std::vector<Gap> AllGaps(const Analysis& analysis) {
  std::vector<Gap> gaps = ListGaps(analysis.selection());
  if (!analysis.selection().scopes.front().trace().has_timeline) return gaps;  // That gap says it all.
  if (std::ranges::count(gaps, gap::kDigest.code, &Gap::code) == 0)
    std::ranges::copy(analysis.model_gaps().all(), std::back_inserter(gaps));
  if (analysis.selection().scopes.size() == 1) return gaps;
  const Gaps across = GapsAcrossRanks(analysis.job());
  std::ranges::copy(across.all(), std::back_inserter(gaps));
  return gaps;
}

Gaps GapsAcrossRanks(const Job& job) {
  Gaps gaps;
  for (const Gap& gap : job.gaps().all()) {
    if (std::ranges::count(gaps.all(), gap.code, &Gap::code) < kMostOfOneCode) gaps.Add(gap);
  }
  const std::optional<Straggler> late = FindStraggler(job);
  const auto worst = std::ranges::max_element(job.waits(), {}, &RankWaits::caused);
  const RankFacts& suspect = job.ranks()[static_cast<size_t>(worst - job.waits().begin())];
  if (!late && worst->caused / std::ssize(job.ranks()) > suspect.window.length() / 50) {
    gaps.Add(
        kLateRankUnproved,
        fmt::format("rank {} seems to keep the others waiting for {} in all, but the clocks are too loose to prove it",
                    suspect.rank, FormatDuration(worst->caused)));
  }
  if (late && late->unexplained > late->lateness / 4) {
    gaps.Add(
        gap::kLateRankUnrecorded,
        fmt::format(
            "rank {}'s update starts {} after that of the first to wait for it, so what it was doing then is not known",
            job.ranks()[late->rank].rank, FormatDuration(late->late_start)));
  }
  return gaps;
}

}  // namespace tracegraph
