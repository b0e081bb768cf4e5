// One line of a dump, parsed into flat fields. Their order in the line does not matter.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "analyzer/read/simd_json.h"
#include "analyzer/trace/trace.h"
#include "schema/dump.h"

namespace tracegraph {

class DumpRecord {
 public:
  using Field = schema::Field;
  using Member = std::pair<std::string_view, std::variant<int64_t, double, std::string_view>>;

  // Returns false if the object is not valid JSON. Texts are valid until its parser moves on.
  bool Parse(json::Object& object);

  bool Has(Field field) const { return ((present_ >> Index(field)) & 1U) != 0; }
  int64_t Number(Field field, int64_t otherwise = kUnknown) const {
    return Has(field) ? numbers_[Index(field)] : otherwise;
  }
  std::string_view Text(Field field) const { return Has(field) ? texts_[Index(field)] : std::string_view(); }
  std::array<int32_t, 3> Triple(Field field) const {
    return Has(field) ? triples_[field == Field::kGrid ? 0 : 1] : std::array<int32_t, 3>{};
  }

  // A word from a later release reads as the enum's first value.
  template <typename Enum>
  Enum Word(Field field) const {
    return Has(field) ? schema::ParseEnum<Enum>(Text(field)).value_or(Enum{}) : Enum{};
  }

  const std::vector<Member>& members() const { return members_; }  // Of `attrs` or `losses`.
  int64_t unknown_fields() const { return unknown_fields_; }

  // A known field with the wrong type or an impossible value. Only records of a known kind are held to this.
  std::optional<Field> bad_field() const { return bad_field_; }

 private:
  static constexpr size_t kFields = schema::kNamesOf<Field>.size();
  static_assert(kFields <= 64);
  static size_t Index(Field field) { return static_cast<size_t>(field); }

  bool ReadField(Field field, json::Value& value);

  uint64_t present_ = 0;
  std::array<int64_t, kFields> numbers_{};
  std::array<std::string_view, kFields> texts_{};
  std::array<std::array<int32_t, 3>, 2> triples_{};
  std::vector<Member> members_;
  int64_t unknown_fields_ = 0;
  std::optional<Field> bad_field_;
};

}  // namespace tracegraph
