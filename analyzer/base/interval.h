// Half-open stretches of time, in integer nanoseconds, and sets of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tracegraph {

using Nanos = int64_t;

// Readers refuse times beyond this (over two years from a trace's origin), so that differences cannot overflow.
inline constexpr Nanos kLargestTime = Nanos{1} << 56;

struct Interval {
  Nanos start = 0;
  Nanos end = 0;

  Nanos length() const { return end - start; }
  bool Contains(Nanos time) const { return start <= time && time < end; }
  bool Encloses(Interval other) const { return start <= other.start && other.end <= end; }
  Interval Hull(Interval other) const { return {std::min(start, other.start), std::max(end, other.end)}; }
  Nanos Overlap(Interval other) const {
    return std::max<Nanos>(std::min(end, other.end) - std::max(start, other.start), 0);
  }
  bool operator==(const Interval&) const = default;
};

// A union of intervals, held as sorted pieces that do not touch.
class IntervalSet {
 public:
  IntervalSet() = default;
  explicit IntervalSet(std::vector<Interval> intervals);

  IntervalSet Union(const IntervalSet& other) const;
  IntervalSet Intersect(const IntervalSet& other) const;
  IntervalSet HolesWithin(Interval interval) const;

  Nanos length() const;
  Nanos LengthWithin(Interval interval) const;
  const std::vector<Interval>& pieces() const { return pieces_; }

 private:
  std::vector<Interval> pieces_;
};

}  // namespace tracegraph
