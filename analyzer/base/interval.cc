#include "analyzer/base/interval.h"

namespace tracegraph {

IntervalSet::IntervalSet(std::vector<Interval> intervals) {
  if (!std::ranges::is_sorted(intervals, {}, &Interval::start)) std::ranges::sort(intervals, {}, &Interval::start);
  for (const Interval interval : intervals) {
    if (interval.length() <= 0) continue;
    if (!pieces_.empty() && interval.start <= pieces_.back().end) {
      pieces_.back().end = std::max(pieces_.back().end, interval.end);
    } else {
      pieces_.push_back(interval);
    }
  }
}

IntervalSet IntervalSet::Union(const IntervalSet& other) const {
  std::vector<Interval> both(pieces_.size() + other.pieces_.size());
  std::ranges::merge(pieces_, other.pieces_, both.begin(), {}, &Interval::start, &Interval::start);
  return IntervalSet(std::move(both));
}

IntervalSet IntervalSet::Intersect(const IntervalSet& other) const {
  IntervalSet common;
  auto mine = pieces_.begin();
  auto theirs = other.pieces_.begin();
  while (mine != pieces_.end() && theirs != other.pieces_.end()) {
    const Interval overlap{std::max(mine->start, theirs->start), std::min(mine->end, theirs->end)};
    if (overlap.start < overlap.end) common.pieces_.push_back(overlap);
    ++(mine->end < theirs->end ? mine : theirs);
  }
  return common;
}

IntervalSet IntervalSet::HolesWithin(Interval interval) const {
  std::vector<Interval> holes;
  for (const Interval piece : pieces_) {
    holes.push_back({interval.start, std::min(piece.start, interval.end)});
    interval.start = std::max(interval.start, piece.end);
  }
  holes.push_back(interval);
  return IntervalSet(std::move(holes));
}

Nanos IntervalSet::LengthWithin(Interval interval) const {
  Nanos total = 0;
  for (auto piece = std::ranges::upper_bound(pieces_, interval.start, {}, &Interval::end);
       piece != pieces_.end() && piece->start < interval.end; ++piece) {
    total += piece->Overlap(interval);
  }
  return total;
}

Nanos IntervalSet::length() const {
  Nanos total = 0;
  for (const Interval piece : pieces_) total += piece.length();
  return total;
}

}  // namespace tracegraph
