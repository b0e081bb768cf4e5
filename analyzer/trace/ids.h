// Typed row numbers, and the flat tables that they index.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <utility>
#include <vector>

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
class Column : public std::vector<Value> {
  using Base = std::vector<Value>;

 public:
  using Base::Base;

  decltype(auto) operator[](Id<Row> id) { return Base::operator[](id.index()); }
  decltype(auto) operator[](Id<Row> id) const { return Base::operator[](id.index()); }

  Id<Row> Add(Value value) {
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
