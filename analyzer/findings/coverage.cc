#include "analyzer/findings/coverage.h"

#include <algorithm>
#include <initializer_list>

#include "analyzer/analysis/step_times.h"
#include "analyzer/base/format.h"

namespace tracegraph {
namespace {

class CoverageJudge {
 public:
  CoverageJudge(const Selection& selection, const std::vector<Gap>& gaps) : selection_(selection), gaps_(gaps) {}

  template <typename Count>
  int64_t Sum(Count count) const {
    int64_t sum = 0;
    for (const Scope& scope : selection_.scopes) sum += static_cast<int64_t>(count(scope));
    return sum;
  }

  // There is some of it. It is whole unless one of these gaps is there.
  Covered Present(Evidence evidence, std::string what, std::initializer_list<GapKind> spoilers) const {
    for (const GapKind& kind : spoilers) {
      const auto gap = std::ranges::find(gaps_, kind.code, &Gap::code);
      if (gap != gaps_.end()) return {evidence, Extent::kPartial, gap->message};
    }
    if (Sum([](const Scope& scope) { return !scope.trace().faults.empty(); }) > 0)
      return {evidence, Extent::kPartial, "salvaged from an unsound input"};
    return {evidence, Extent::kComplete, std::move(what)};
  }

  template <typename Count>
  Covered Counting(Evidence evidence, std::string_view noun, std::initializer_list<GapKind> spoilers,
                   Count count) const {
    return Counting(evidence, noun, spoilers, Sum(count));
  }

  Covered Counting(Evidence evidence, std::string_view noun, std::initializer_list<GapKind> spoilers,
                   int64_t sum) const {
    return sum > 0
               ? Present(evidence, Counted(sum, noun), spoilers)
               : Absent(evidence, selection_.ranks.front().digest != nullptr ? "a digest does not keep it"
                                                                             : fmt::format("no {} was recorded", noun));
  }

  static Covered Absent(Evidence evidence, std::string why) { return {evidence, Extent::kUnavailable, std::move(why)}; }

 private:
  const Selection& selection_;
  const std::vector<Gap>& gaps_;
};

Covered CopyMemory(const CoverageJudge& judge) {
  const auto copies = [&judge](bool unknown_only) {
    return judge.Sum([unknown_only](const Scope& scope) {
      return std::ranges::count_if(scope.ops(), [&](OpId id) {
        using enum schema::CopyDirection;
        const DeviceOp& op = scope.trace().ops[id];
        if (op.kind != OpKind::kCopy || op.direction == kDeviceToDevice || op.direction == kPeerToPeer) return false;
        return !unknown_only ||
               (op.direction == kHostToDevice ? op.source : op.destination) == schema::MemoryKind::kUnknown;
      });
    });
  };
  const int64_t all = copies(false);
  const int64_t unknown = copies(true);
  const std::string counted = Counted(unknown > 0 ? unknown : all, "copy", "copies") + " to or from the host";
  if (unknown == 0) return {Evidence::kCopyMemory, Extent::kComplete, counted};
  return {Evidence::kCopyMemory, unknown == all ? Extent::kUnavailable : Extent::kPartial,
          counted + " without a word on whether its memory is pinned"};
}

Covered StepTimes(const CoverageJudge& judge, const StepList& list) {
  const std::optional<StepSample> sample = SampleSteps(list);
  if (!sample || (sample->count < 2 && !sample->host_only))
    return CoverageJudge::Absent(Evidence::kUpdateTimes, "there is no other steady step to compare with");
  if (sample->host_only && judge.Sum([](const Scope& scope) { return scope.ops().size(); }) > 0)
    return {Evidence::kUpdateTimes, Extent::kPartial, "the other steps have host times only"};
  return judge.Present(Evidence::kUpdateTimes, Counted(sample->count, "steady step"),
                       {gap::kDroppedUpdateTimes, gap::kTornTail});
}

}  // namespace

Coverage CoverageOf(const Analysis& analysis, const std::vector<Gap>& gaps) {
  using enum Evidence;
  using namespace gap;
  const Selection& selection = analysis.selection();
  const CoverageJudge judge(selection, gaps);
  const auto spans = [](const Scope& scope) { return scope.spans().size() + scope.reported_spans().size(); };
  const auto calls = [](const Scope& scope) { return scope.calls().size(); };
  int64_t work = judge.Sum([](const Scope& scope) {
    return scope.ops().size() + scope.reported().kernels.size() + scope.trace().unplaced_busy.size();
  });
  for (const auto& [scope, digest] : selection.ranks)
    work += digest != nullptr ? std::ssize(digest->by_name.kernels) : 0;
  const Covered launches = judge.Counting(kLaunches, "API call",
                                          {kWorkWithoutLaunch, kDroppedDeviceRecords, kCuptiDropped,
                                           kDeviceClockContradictory, kDeviceClockSkew, kBadRows, kRecordsLost},
                                          calls);
  const Covered device_work =
      judge.Counting(kDeviceWork, "device operation",
                     {kNoTimeline, kDigest, kDeviceClockSeparate, kNsightTotals, kUntimedWork, kLaunchWithoutWork,
                      kGraphWorkMissing, kDroppedDeviceRecords, kCuptiDropped, kCuptiUnreadable, kCuptiConflict,
                      kBadRows, kPrecisionLost, kUnexplainedTime, kRecordsLost, kUnknownTracks, kImpossibleDuration},
                     work);
  const bool traced = judge.Sum([](const Scope& scope) { return scope.ops().size(); }) > 0;
  return {
      judge.Counting(kSpans, "span",
                     {kNoTimeline, kDroppedRanges, kSpansCut, kUnmatchedPops, kSkippedEvents, kBadRows, kRangesLost},
                     spans),
      launches,
      device_work,
      traced && launches.extent != Extent::kUnavailable
          ? judge.Present(kWaits, "every wait names what it waits for", {kCannotReplay, kInferredWaits})
          : CoverageJudge::Absent(kWaits, "it takes both API calls and device work"),
      traced ? CopyMemory(judge) : CoverageJudge::Absent(kCopyMemory, "no device operation was recorded"),
      StepTimes(judge, analysis.lead().list),
      judge.Counting(
          kRanks, "rank",
          {kMissingRanks, kRankLacksUpdate, kRankClocksContradictory, kCollectivesUnpaired, kPairingInferred},
          static_cast<int64_t>(selection.ranks.size())),
      judge.Counting(kMemory, "memory event", {kDroppedDeviceRecords, kDroppedProbes, kHookFailed, kRoundedSizes},
                     [](const Scope& scope) { return scope.trace().memory.size(); }),
      judge.Counting(kTensors, "tensor", {kDroppedProbes, kUnreadableProbes, kHookFailed},
                     [](const Scope& scope) { return scope.trace().tensors.size(); }),
      judge.Counting(kGradients, "gradient", {kDroppedProbes, kUnreadableProbes, kHookFailed},
                     [](const Scope& scope) { return scope.trace().gradients.size(); }),
  };
}

}  // namespace tracegraph
