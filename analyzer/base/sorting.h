// Profilers write their records almost in order, and a general sort makes no use of that.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>

namespace tracegraph {

// Takes linear time if rows are near their sorted positions on average, and otherwise falls back to std::sort. Not
// stable.
template <typename Rows, typename Less>
void SortNearlySorted(Rows& rows, Less less) {
  constexpr ptrdiff_t kMovesPerRow = 8;
  ptrdiff_t credit = 1024;
  for (auto next = rows.begin(); next != rows.end(); ++next, credit += kMovesPerRow) {
    if (next == rows.begin() || !less(*next, *std::prev(next))) continue;
    auto row = std::move(*next);
    auto hole = next;
    for (; hole != rows.begin() && less(row, *std::prev(hole)); --hole) *hole = std::move(*std::prev(hole));
    *hole = std::move(row);
    if (credit -= next - hole; credit < 0) {
      std::sort(rows.begin(), rows.end(), less);
      return;
    }
  }
}

}  // namespace tracegraph
