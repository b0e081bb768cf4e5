// Typed row numbers, and the flat tables that they index.
#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

#include "analyzer/base/table_allocator.h"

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

  Id<Row> Add(Value value) {
    if (Base::size() == Base::capacity()) [[unlikely]]
      Grow();
    Base::push_back(std::move(value));
    return Id<Row>(Base::size() - 1);
  }

  auto ids() const {
    return std::views::iota(size_t{0}, Base::size()) | std::views::transform([](size_t i) { return Id<Row>(i); });
  }

 private:
  // Growing copies every row onto fresh pages, which costs more than parsing the rows did. Unused capacity costs only
  // address space, so a table grows by large factors. A large table releases its old pages as it copies, so it is never
  // in memory twice.
  [[gnu::noinline]] void Grow() {
    constexpr size_t kLarge = (size_t{32} << 20) / sizeof(Value);
    const size_t size = Base::size();
    if constexpr (std::is_trivially_copyable_v<Value> && !std::is_same_v<Value, bool>) {
      if (size >= kLarge) {
        Base larger;
        larger.reserve(2 * size);
        for (size_t moved = 0; moved < size; moved = larger.size()) {
          larger.insert(larger.end(), Base::data() + moved, Base::data() + std::min(moved + kLarge, size));
          TableAllocator<Value>::Discard(Base::data(), larger.size());
        }
        Base::swap(larger);
        return;
      }
    }
    Base::reserve(std::max<size_t>(16, (size < kLarge ? 8 : 2) * size));
  }
};

template <typename Row>
using Table = Column<Row, Row>;

}  // namespace tracegraph
