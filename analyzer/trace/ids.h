// Typed row numbers, and the flat tables that they index.
#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <utility>
#include <vector>

#include "analyzer/trace/table_allocator.h"

namespace tracegraph {

// A default id names no row, and converts to false.
template <typename Row>
class Id {
 public:
  constexpr Id() = default;
  constexpr explicit Id(size_t index) : index_(static_cast<uint32_t>(index)) {}

  constexpr size_t index() const { return index_; }
  constexpr explicit operator bool() const { return index_ != kNone; }
  constexpr auto operator<=>(const Id&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, Id id) {
    return Hash::combine(std::move(hash), id.index_);
  }

 private:
  static constexpr uint32_t kNone = ~uint32_t{0};
  uint32_t index_ = kNone;
};

// One `Value` for each `Row` of a table.
template <typename Row, typename Value>
class Column : public std::vector<Value, TableAllocator<Value>> {
  using Base = std::vector<Value, TableAllocator<Value>>;

 public:
  using Base::Base;

  decltype(auto) operator[](Id<Row> id) { return Base::operator[](id.index()); }
  decltype(auto) operator[](Id<Row> id) const { return Base::operator[](id.index()); }

  // Growing copies every row onto fresh pages, which costs more than parsing them did. Room that is never used costs
  // only address space, so a large table grows in long strides.
  Id<Row> Add(Value value) {
    constexpr size_t kLongStridesUpTo = (size_t{32} << 20) / sizeof(Value);
    if (Base::size() == Base::capacity() && Base::size() < kLongStridesUpTo)
      Base::reserve(std::max<size_t>(16, 8 * Base::size()));
    Base::push_back(std::move(value));
    return Id<Row>(Base::size() - 1);
  }

  auto ids() const {
    return std::views::iota(size_t{0}, Base::size()) | std::views::transform([](size_t i) { return Id<Row>(i); });
  }
};

template <typename Row>
using Table = Column<Row, Row>;

}  // namespace tracegraph
