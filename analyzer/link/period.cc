#include "analyzer/link/period.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "analyzer/base/stats.h"

namespace tracegraph {
namespace {

using Places = std::vector<size_t>;

// A few launches in a row repeat by chance. A loop needs this many turns, or this many beats in all.
constexpr size_t kManyTurns = 5;
constexpr size_t kManyBeats = 16;
// Other threads' launches and occasional logging move a turn's length by up to this part of it.
constexpr size_t kLengthSlackOneIn = 8;
constexpr double kMostTurns = 0.7;  // This share of the turns must have the typical length.
constexpr double kSameBeats = 0.7;  // Two turns share this much. Libraries choose other kernels as sequences grow.
// A backward pass is two thirds of one training step, and its layers repeat too.
constexpr double kLoopsShare = 0.75;
// A program may run several long loops in a row, such as a reference and then the real thing. No model has this many
// layers that each meet the host.
constexpr size_t kTurnsOfLongLoop = 100;
constexpr double kLongLoopsShare = 0.4;
// With less than this share of an outer loop's work left over, the outer loop only adds logging or a check.
constexpr double kOnlyLogging = 0.02;
constexpr size_t kAnchorsOfOneCount = 2;
constexpr size_t kMostOddGaps = 4;
// What a single pass through a model looks like.
constexpr size_t kFewestBeatsInLayer = 4;
constexpr size_t kMostLayers = 128;

Places Distances(const Places& places) {
  Places gaps;
  for (size_t i = 1; i < places.size(); ++i) gaps.push_back(places[i] - places[i - 1]);
  return gaps;
}

bool IsAbout(size_t length, size_t typical) {
  return std::max(length, typical) - std::min(length, typical) <= typical / kLengthSlackOneIn;
}

// A graph is a whole step, unless attention runs beside it. Serving engines capture what lies between one layer's
// attention and the next.
bool MeetsTheHost(std::span<const Beat> turn) {
  return std::ranges::any_of(turn, [](const Beat& beat) { return beat.meets_host; }) ||
         (std::ranges::any_of(turn, [](const Beat& beat) { return beat.is_graph; }) &&
          std::ranges::none_of(turn, [](const Beat& beat) { return beat.attends; }));
}

// The places of some kernels that repeat. Those that run equally often mostly mark the same loop, so a few will do.
std::vector<Places> Anchors(std::span<const Beat> beats) {
  std::vector<Places> anchors;
  for (const auto key : {&Beat::symbol, &Beat::variant}) {
    absl::flat_hash_map<uint64_t, size_t> rows;
    std::vector<Places> all;
    for (size_t i = 0; i < beats.size(); ++i) {
      if (!beats[i].computes) continue;
      const auto [row, added] = rows.try_emplace(beats[i].*key, all.size());
      (added ? all.emplace_back() : all[row->second]).push_back(i);
    }
    std::map<size_t, size_t> taken;
    for (Places& places : all) {
      if (places.size() > 1 && taken[places.size()]++ < kAnchorsOfOneCount) anchors.push_back(std::move(places));
    }
  }
  std::ranges::sort(anchors);
  anchors.erase(std::ranges::unique(anchors).begin(), anchors.end());
  return anchors;
}

// A kernel that runs several times in a step, as in each layer, has an odd gap where one step ends and the next
// begins. These are the places that follow such gaps, and the one that begins the first step.
template <typename IsOdd>
Places AfterOddGaps(const Places& anchor, const Places& gaps, IsOdd is_odd) {
  Places rows;
  for (size_t i = 0; i < gaps.size(); ++i) {
    if (is_odd(gaps[i])) rows.push_back(i + 1);
  }
  if (rows.empty()) return {};
  const size_t stride = rows.size() > 1 ? LowerMedian(Distances(rows)) : anchor.size() - rows.front();
  if (rows.front() >= stride) rows.insert(rows.begin(), rows.front() - stride);
  for (size_t& row : rows) row = anchor[row];
  return rows;
}

std::vector<Places> Candidates(std::span<const Beat> beats) {
  std::vector<Places> candidates;
  for (Places& anchor : Anchors(beats)) {
    const Places gaps = Distances(anchor);
    std::map<size_t, size_t> counts;
    for (const size_t gap : gaps) ++counts[gap];
    std::vector<std::pair<size_t, size_t>> by_count(counts.begin(), counts.end());
    std::ranges::stable_sort(by_count, std::greater(), &std::pair<size_t, size_t>::second);
    for (size_t i = 1; i < std::min(by_count.size(), kMostOddGaps + 1); ++i)
      candidates.push_back(AfterOddGaps(anchor, gaps, [odd = by_count[i].first](size_t gap) { return gap == odd; }));
    const size_t usual = by_count.front().first;
    candidates.push_back(
        AfterOddGaps(anchor, gaps, [usual](size_t gap) { return gap > usual && !IsAbout(gap, usual); }));
    candidates.push_back(std::move(anchor));
  }
  return candidates;
}

class LoopJudge {
 public:
  LoopJudge(std::span<const Beat> beats, const WorkMeter& meter) : beats_(beats), meter_(meter) {}

  std::optional<Loop> Judge(Places starts) const {
    if (starts.size() < 2) return std::nullopt;
    Places lengths = Distances(starts);
    if (lengths.size() > 1) lengths.erase(lengths.begin());  // The first turn often does more, or less.
    Loop loop{std::move(starts), LowerMedian(lengths)};
    const auto typical =
        std::ranges::count_if(lengths, [&loop](size_t length) { return IsAbout(length, loop.length); });
    const size_t turns = loop.starts.size();
    if (static_cast<double>(typical) < kMostTurns * static_cast<double>(lengths.size()) ||
        (turns < kManyTurns && turns * loop.length < kManyBeats))
      return std::nullopt;
    MoveToTheTop(loop);
    DropShortTurnsAtTheEnds(loop);
    // Autotuning can make a first turn of GEMMs far longer. Otherwise that is other work, with one kernel in common.
    if (loop.starts.size() > 2 && TurnAt(loop, 0).size() > 2 * loop.length &&
        std::ranges::none_of(TypicalTurn(loop), [](const Beat& beat) { return beat.multiplies; }))
      loop.starts.erase(loop.starts.begin());
    if (loop.starts.size() < 2) return std::nullopt;
    const Interval time = TimeOf(loop.starts.front(), loop.starts.back() + loop.length);
    loop.one_of_several = !meter_.HoldsTheWork(time, kLoopsShare);
    if (loop.one_of_several &&
        (turns < kTurnsOfLongLoop || !MeetsTheHost(TypicalTurn(loop)) || !meter_.HoldsTheWork(time, kLongLoopsShare)))
      return std::nullopt;
    if (!TurnsAreAlike(loop) || !TypicalTurnsDoTheWork(loop)) return std::nullopt;
    return loop;
  }

  // A turn ends with the optimizer, or it meets the host and is all that the outer loop does.
  bool IsPlainlyAStep(const Loop& inner, const Loop& outer) const {
    const std::span<const Beat> turn = TypicalTurn(inner);
    if (std::ranges::any_of(turn, [](const Beat& beat) { return beat.optimizes; })) return true;
    const size_t turns = outer.length / inner.length;
    return MeetsTheHost(turn) &&
           WorkOf(turn) * static_cast<double>(turns) >= (1 - kOnlyLogging) * WorkOf(TypicalTurn(outer));
  }

  // One pass through a model has an embedding before its layers, or other work on both sides, and its layers leave the
  // host out of it.
  bool IsLayersOfOnePass(const Loop& loop) const {
    const std::span<const Beat> turn = TypicalTurn(loop);
    const bool attends = std::ranges::any_of(turn, [](const Beat& beat) { return beat.attends; });
    if ((loop.length < kFewestBeatsInLayer && !attends) || loop.starts.size() > kMostLayers ||
        std::ranges::none_of(turn, [](const Beat& beat) { return beat.multiplies; }) ||
        std::ranges::any_of(turn, [](const Beat& beat) { return beat.optimizes; }))
      return false;
    const absl::flat_hash_map<uint64_t, size_t> own = Histogram(turn);
    const auto is_other = [&own](const Beat& beat) { return beat.computes && !own.contains(beat.symbol); };
    const std::span<const Beat> before = beats_.first(loop.starts.front());
    const bool embeds = std::ranges::any_of(before, [&](const Beat& beat) { return beat.looks_up && is_other(beat); });
    // A mixture of experts reads its routing back in every layer.
    if (MeetsTheHost(turn)) return embeds && attends;
    return embeds ||
           (std::ranges::any_of(before, is_other) && std::ranges::any_of(beats_.subspan(loop.starts.back()), is_other));
  }

 private:
  Interval TimeOf(size_t first, size_t end) const {
    return {beats_[first].time, end < beats_.size() ? beats_[end].time : 2 * kLargestTime};
  }

  double WorkOf(std::span<const Beat> turn) const {
    const auto first = static_cast<size_t>(turn.data() - beats_.data());
    return meter_.TimeIn(TimeOf(first, first + turn.size()));
  }

  std::span<const Beat> TurnAt(const Loop& loop, size_t turn) const {
    const size_t end = turn + 1 < loop.starts.size() ? loop.starts[turn + 1]
                                                     : std::min(loop.starts[turn] + loop.length, beats_.size());
    return beats_.subspan(loop.starts[turn], end - loop.starts[turn]);
  }

  // The one nearest the middle that has the typical length, or else the first.
  size_t TypicalRow(const Loop& loop) const {
    const size_t whole = loop.starts.size() - 1;
    for (size_t i = 0; i < whole; ++i) {
      if (const size_t row = ((whole / 2) + i) % whole; TurnAt(loop, row).size() == loop.length) return row;
    }
    return 0;
  }

  std::span<const Beat> TypicalTurn(const Loop& loop) const { return TurnAt(loop, TypicalRow(loop)); }

  static absl::flat_hash_map<uint64_t, size_t> Histogram(std::span<const Beat> turn) {
    absl::flat_hash_map<uint64_t, size_t> counts;
    for (const Beat& beat : turn) ++counts[beat.symbol];
    return counts;
  }

  bool TurnsAreAlike(const Loop& loop) const {
    const size_t row = TypicalRow(loop);
    absl::flat_hash_map<uint64_t, size_t> left = Histogram(TurnAt(loop, row));
    size_t shared = 0;
    for (const Beat& beat : TurnAt(loop, loop.starts.size() > 2 && row > 0 ? row - 1 : row + 1)) {
      size_t& count = left[beat.symbol];
      shared += count > 0 ? 1 : 0;
      count -= count > 0 ? 1 : 0;
    }
    // With only two turns, nothing else shows that there is a loop.
    const double needed = loop.starts.size() > 2 ? kSameBeats : 1 - (1.0 / kLengthSlackOneIn);
    return static_cast<double>(shared) >= needed * static_cast<double>(loop.length);
  }

  // A burst of one kernel, such as an optimizer's, has many short turns, and all else falls into a few long ones.
  bool TypicalTurnsDoTheWork(const Loop& loop) const {
    double typical = 0;
    double other = 0;
    for (size_t row = 1; row + 1 < loop.starts.size(); ++row) {
      const std::span<const Beat> turn = TurnAt(loop, row);
      (IsAbout(turn.size(), loop.length) ? typical : other) += WorkOf(turn);
    }
    return typical >= other;
  }

  // An evaluation before or after the training launches some of the same kernels. A single short turn is only the
  // recording's edge.
  void DropShortTurnsAtTheEnds(Loop& loop) const {
    const auto is_short = [&](size_t row) {
      const size_t length = TurnAt(loop, row).size();
      return length < loop.length && !IsAbout(length, loop.length);
    };
    if (loop.starts.size() < 2) return;
    size_t end = loop.starts.size() - 1;
    while (end > 0 && is_short(end - 1)) --end;
    size_t first = 0;
    while (first < end && is_short(first)) ++first;
    if (end + 2 < loop.starts.size()) loop.starts.resize(end);
    if (first > 1) loop.starts.erase(loop.starts.begin(), loop.starts.begin() + static_cast<ptrdiff_t>(first));
  }

  // The anchor may be anywhere in a turn. The top of the loop is as far back as the first two turns agree. If that is
  // not just after a sync, as when the first turn differs, a turn that has a sync begins after it.
  void MoveToTheTop(Loop& loop) const {
    Places& starts = loop.starts;
    size_t back = 0;
    while (back < starts[0] && back + 1 < loop.length &&
           beats_[starts[0] - back - 1].symbol == beats_[starts[1] - back - 1].symbol)
      ++back;
    const bool at_first_beat = back == starts[0];
    for (size_t& start : starts) start -= back;
    const std::span<const Beat> turn = TurnAt(loop, starts.size() > 2 ? 1 : 0);
    const auto waits = [](const Beat& beat) { return beat.waits; };
    auto top = turn.begin();
    if (!at_first_beat && !turn.back().waits) top = std::ranges::find_if(turn, waits);
    // A wait belongs to the turn before it. A blocking upload is the start of its own turn.
    top = std::find_if(top, turn.end(), [](const Beat& beat) { return !beat.waits || beat.symbol != 0; });
    if (top == turn.end()) return;
    for (size_t& start : starts) start += static_cast<size_t>(top - turn.begin());
    while (!starts.empty() && starts.back() >= beats_.size()) starts.pop_back();
  }

  std::span<const Beat> beats_;
  const WorkMeter& meter_;
};

}  // namespace

std::optional<Loop> FindLoop(std::span<const Beat> beats, const WorkMeter& meter) {
  const LoopJudge judge(beats, meter);
  std::vector<Loop> loops;
  for (Places& starts : Candidates(beats)) {
    if (std::optional<Loop> loop = judge.Judge(std::move(starts))) loops.push_back(*std::move(loop));
  }
  if (loops.empty()) return std::nullopt;
  if (!std::ranges::all_of(loops, &Loop::one_of_several)) std::erase_if(loops, std::mem_fn(&Loop::one_of_several));
  std::ranges::stable_sort(loops, std::greater(), &Loop::length);
  const Loop* best = loops.data();
  for (const Loop& loop : loops) {
    if (IsAbout(loop.length, best->length) ? loop.starts.size() > best->starts.size()
                                           : judge.IsPlainlyAStep(loop, *best))
      best = &loop;
  }
  return judge.IsLayersOfOnePass(*best) ? std::nullopt : std::optional(*best);
}

}  // namespace tracegraph
