#include "analyzer/analysis/ranks/pairing.h"

#include <algorithm>
#include <map>

#include "analyzer/analysis/step_times.h"
#include "analyzer/base/error.h"
#include "analyzer/base/format.h"

namespace tracegraph {
namespace {

using enum schema::CollectiveKind;

constexpr int64_t kWidestShift = 64;
constexpr Nanos kTimeRounding = 2000;         // Profilers may round each of two times to a microsecond.
constexpr double kClearLead = 4;              // The second best shift must fit this many times worse than the best.
constexpr double kTogether = 1000;            // In ns. End times that agree within this fit equally well.
constexpr Nanos kDeviceClockError = 100'000;  // The GPU clock error allowed when matching ranks on one host.

// One rank's collectives in one group, in order.
struct Series {
  size_t rank = 0;
  std::vector<const RankCollective*> parts;
};

bool Alike(const RankCollective& a, const RankCollective& b) {
  const bool sizes_vary = a.kind >= kSendRecv || a.kind == kAllToAll || a.kind == kGather || a.kind == kScatter;
  return a.kind == b.kind && (sizes_vary || !a.bytes || !b.bytes || a.bytes == b.bytes);
}

// How badly the end times disagree if `other`'s collective i is `first`'s collective i + `shift`. Nullopt if kinds or
// sizes differ, or if no clock offset makes every pair overlap.
std::optional<double> Misfit(const Series& first, const Series& other, int64_t shift, std::optional<Nanos> known) {
  Interval offsets = known ? Interval{*known - kDeviceClockError, *known + kDeviceClockError}
                           : Interval{-8 * kLargestTime, 8 * kLargestTime};
  std::vector<Nanos> ends;
  const int64_t from = std::max<int64_t>(0, -shift);
  const int64_t to = std::min(std::ssize(other.parts), std::ssize(first.parts) - shift);
  if (from >= to) return std::nullopt;
  const Nanos origin = other.parts[static_cast<size_t>(from)]->time.start;
  for (int64_t i = from; i < to; ++i) {
    const RankCollective& a = *first.parts[static_cast<size_t>(i + shift)];
    const RankCollective& b = *other.parts[static_cast<size_t>(i)];
    if (!Alike(a, b)) return std::nullopt;
    if (!EndsTogether(a.kind) || !a.ended || !b.ended) continue;
    const Nanos give = (known ? 0 : DriftOver(b.time.end - origin)) + kTimeRounding;
    offsets = {std::max(offsets.start, a.time.start - b.time.end - give),
               std::min(offsets.end, a.time.end - b.time.start + give)};
    if (offsets.length() < 0) return std::nullopt;
    ends.push_back(a.time.end - b.time.end);
  }
  // Compare each end-time difference with the previous one, so that clock drift does not accumulate.
  double misfit = 0;
  for (size_t i = 1; i < ends.size(); ++i)
    misfit += static_cast<double>(std::abs(ends[i] - ends[i - 1])) / static_cast<double>(ends.size() - 1);
  return misfit + kTogether;
}

// The shift that aligns the first step that has the same number of collectives on both ranks.
std::optional<int64_t> ShiftBySteps(const Series& first, const Series& other) {
  const auto key_of = [](const RankCollective* part) -> const std::string& { return part->step_key; };
  for (size_t i = 0; i < other.parts.size(); ++i) {
    const std::string& key = other.parts[i]->step_key;
    if (key.empty() || (i > 0 && other.parts[i - 1]->step_key == key)) continue;
    if (std::ranges::count(first.parts, key, key_of) == std::ranges::count(other.parts, key, key_of))
      return std::ranges::find(first.parts, key, key_of) - first.parts.begin() - static_cast<int64_t>(i);
    if (i > kWidestShift * kWidestShift) break;
  }
  return std::nullopt;
}

absl::StatusOr<int64_t> InferShift(const Series& first, const Series& other, std::optional<Nanos> known) {
  if (const std::optional<int64_t> shift = ShiftBySteps(first, other)) {
    if (Misfit(first, other, *shift, known)) return *shift;
    return absl::NotFoundError("in order, their kinds or times do not fit");
  }
  const int64_t shorter = std::min(std::ssize(first.parts), std::ssize(other.parts));
  const int64_t least = std::max((shorter + 1) / 2, std::min<int64_t>(shorter, 2));
  std::vector<std::pair<double, int64_t>> fits;
  for (int64_t shift = std::max(-kWidestShift, least - std::ssize(other.parts));
       shift <= std::min(kWidestShift, std::ssize(first.parts) - least); ++shift) {
    if (const std::optional<double> misfit = Misfit(first, other, shift, known)) fits.emplace_back(*misfit, shift);
  }
  std::ranges::sort(fits);
  if (fits.empty()) return absl::NotFoundError("in no order do their kinds and times fit");
  if (fits.size() == 1 || fits[1].first > kClearLead * fits[0].first) return fits[0].second;
  return absl::NotFoundError(fmt::format("shifts of {} and {} fit about equally", fits[0].second, fits[1].second));
}

class Pairer {
 public:
  Pairer(std::span<const RankFacts> ranks, std::span<const Pin> pins, Gaps& gaps)
      : ranks_(ranks), pins_(pins), gaps_(gaps) {}

  void Pair(const std::string& group, const std::vector<Series>& all) {
    if (all.size() < 2) return;
    const bool numbered = std::ranges::all_of(all, [](const Series& series) {
      return std::ranges::all_of(series.parts, [](const RankCollective* part) { return part->sequence.has_value(); });
    });
    std::map<int64_t, MatchedCollective> by_number;
    const absl::Status status = numbered ? ByIdentity(all, by_number) : ByOrder(group, all, by_number);
    if (!status.ok()) {
      gaps_.Add(gap::kCollectivesUnpaired,
                fmt::format("the collectives of {} are not paired: {}", Quote(group), std::string(status.message())));
      return;
    }
    for (auto& [number, matched] : by_number) {
      if (matched.members.size() < 2) continue;
      inferred_ += matched.pairing == Pairing::kInferred ? 1 : 0;
      matches_.push_back(std::move(matched));
    }
  }

  std::vector<MatchedCollective> Finish() && {
    gaps_.Count(gap::kPairingInferred, inferred_, "collective",
                "matched across ranks by launch order, because the trace has no sequence numbers");
    return std::move(matches_);
  }

 private:
  absl::Status ByIdentity(const std::vector<Series>& all, std::map<int64_t, MatchedCollective>& by_number) const {
    for (const Series& series : all) {
      for (const RankCollective* part : series.parts) {
        const int64_t number = part->sequence.value_or(0);
        std::vector<Member>& members = by_number[number].members;
        if (!members.empty() && members.back().rank == series.rank)
          return absl::NotFoundError(fmt::format("rank {} has number {} twice", ranks_[series.rank].rank, number));
        if (!members.empty() && !Alike(*members.front().part, *part)) {
          return absl::NotFoundError(fmt::format("number {} differs in kind or size between ranks {} and {}", number,
                                                 ranks_[members.front().rank].rank, ranks_[series.rank].rank));
        }
        members.push_back({series.rank, part});
      }
    }
    return absl::OkStatus();
  }

  absl::Status ByOrder(const std::string& group, const std::vector<Series>& all,
                       std::map<int64_t, MatchedCollective>& by_number) const {
    const Series& first = all.front();
    for (const Series& series : all) {
      const RankFacts& facts = ranks_[series.rank];
      const std::optional<Nanos> known = KnownOffset(ranks_[first.rank], facts);
      const auto pin = std::ranges::find_if(pins_, [&](const Pin& each) {
        return each.rank == facts.rank && (each.group.empty() || each.group == group);
      });
      absl::StatusOr<int64_t> shift = 0;
      if (&series != &first) shift = pin != pins_.end() ? pin->shift : InferShift(first, series, known);
      if (&series != &first && pin != pins_.end() && !Misfit(first, series, pin->shift, known))
        shift = absl::NotFoundError("as pinned, their kinds or times do not fit");
      if (!shift.ok())
        return absl::NotFoundError(fmt::format("on ranks {} and {}, {}", ranks_[first.rank].rank, facts.rank,
                                               std::string(shift.status().message())));
      for (size_t i = 0; i < series.parts.size(); ++i) {
        MatchedCollective& matched = by_number[static_cast<int64_t>(i) + *shift];
        matched.members.push_back({series.rank, series.parts[i]});
        if (&series != &first)
          matched.pairing = std::max(matched.pairing, pin != pins_.end() ? Pairing::kPinned : Pairing::kInferred);
      }
    }
    return absl::OkStatus();
  }

  std::span<const RankFacts> ranks_;
  std::span<const Pin> pins_;
  Gaps& gaps_;
  std::vector<MatchedCollective> matches_;
  int64_t inferred_ = 0;
};

}  // namespace

bool EndsTogether(schema::CollectiveKind kind) {
  return kind <= kAllToAll || kind == kBarrier || kind == kSendRecv || kind == kOther;
}

std::optional<Nanos> RecordedOffset(const RankFacts& a, const RankFacts& b) {
  Nanos offset = 0;
  const bool far = __builtin_sub_overflow(b.base_ns.value_or(0), a.base_ns.value_or(0), &offset) ||
                   offset > kLargestTime || offset < -kLargestTime;
  return far ? std::nullopt : std::optional(offset);
}

std::optional<Nanos> KnownOffset(const RankFacts& a, const RankFacts& b) {
  return !a.clock.empty() && a.clock == b.clock ? RecordedOffset(a, b) : std::nullopt;
}

std::vector<MatchedCollective> PairCollectives(std::span<const RankFacts> ranks, std::span<const Pin> pins,
                                               Gaps& gaps) {
  std::map<std::string, std::vector<Series>> groups;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    for (const RankCollective& part : ranks[rank].parts) {
      if (!part.pairs) continue;
      std::vector<Series>& all = groups[part.group];
      if (all.empty() || all.back().rank != rank) all.push_back({rank});
      all.back().parts.push_back(&part);
    }
  }
  Pairer pairer(ranks, pins, gaps);
  for (const auto& [group, all] : groups) pairer.Pair(group, all);
  return std::move(pairer).Finish();
}

}  // namespace tracegraph
