// The count, total and extremes of some durations.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/base/interval.h"

namespace tracegraph {

// Adds with an upper limit. Only absurd input comes near the limit, but that must not overflow either.
inline int64_t SaturatingSum(int64_t a, int64_t b) { return std::min(a + b, 32 * kLargestTime); }

struct Stats {
  int64_t count = 0;
  Nanos total = 0;
  std::optional<Nanos> min;
  std::optional<Nanos> max;

  static Stats Of(Nanos time) { return {1, time, time, time}; }

  void Add(Nanos time) { Add(Of(time)); }

  void Add(const Stats& other) {
    count = SaturatingSum(count, other.count);
    total = SaturatingSum(total, other.total);
    if (other.min) min = std::min(min.value_or(*other.min), *other.min);
    if (other.max) max = std::max(max.value_or(*other.max), *other.max);
  }

  bool operator==(const Stats&) const = default;

  // To the nearest nanosecond.
  std::optional<Nanos> mean() const { return count > 0 ? std::optional((total + (count / 2)) / count) : std::nullopt; }
};

// Of an even number of values, the lower of the middle two. There must be at least one.
template <typename T>
T LowerMedian(std::vector<T> values) {
  const auto middle = values.begin() + ((std::ssize(values) - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace tracegraph
