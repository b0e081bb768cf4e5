// A block of a dump's lines, each parsed into flat fields. Their order in a line does not matter.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "analyzer/read/io/simd_json.h"
#include "analyzer/trace/trace.h"
#include "schema/dump.h"

namespace tracegraph {

// One parsed line. It is valid until its DumpBlock is filled again.
class DumpRecord {
 public:
  using Field = schema::Field;
  using Member = std::pair<std::string_view, std::variant<int64_t, double, std::string_view>>;

  int64_t line() const { return line_; }  // Within its block, from 1.

  std::optional<schema::Kind> kind() const { return kind_; }  // Empty if the kind is from a later release.

  // False for every field if the line is not valid JSON.
  bool Has(Field field) const { return cell_of_[Index(field)] != 0; }
  int64_t Number(Field field, int64_t otherwise = kUnknown) const {
    return Has(field) ? CellOf(field).number : otherwise;
  }
  std::string_view Text(Field field) const { return Has(field) ? CellOf(field).text : std::string_view(); }
  std::array<int32_t, 3> Triple(Field field) const {
    return Has(field) ? CellOf(field).triple : std::array<int32_t, 3>{};
  }

  // Parses a field as an enum. A name from a later release reads as the enum's first value.
  template <typename Enum>
  Enum Word(Field field) const {
    return Has(field) ? schema::ParseEnum<Enum>(Text(field)).value_or(Enum{}) : Enum{};
  }

  // The members of the record's `attrs` or `losses` object.
  std::span<const Member> members() const {
    return member_count_ == 0 ? std::span<const Member>() : std::span(*members_).subspan(first_member_, member_count_);
  }
  int64_t unknown_fields() const { return unknown_fields_; }

  // A known field with the wrong type or an impossible value. The reader ignores this for records of an unknown kind.
  std::optional<Field> bad_field() const { return bad_field_; }

 private:
  friend class DumpBlock;

  union Cell {
    Cell() : number(0) {}

    int64_t number;
    std::string_view text;
    std::array<int32_t, 3> triple;
  };

  static size_t Index(Field field) { return static_cast<size_t>(field); }
  const Cell& CellOf(Field field) const { return cells_[cell_of_[Index(field)] - 1]; }

  // Each field's index in `cells_` plus 1, or 0 if the field is absent.
  std::array<uint8_t, schema::kNamesOf<Field>.size()> cell_of_{};
  std::optional<schema::Kind> kind_;
  std::optional<Field> bad_field_;
  uint32_t line_ = 0;
  uint32_t unknown_fields_ = 0;
  uint32_t first_member_ = 0;
  uint32_t member_count_ = 0;
  const Cell* cells_ = nullptr;
  const std::vector<Member>* members_ = nullptr;
};

class DumpBlock {
 public:
  // A block exceeds this size only when it is a single long line.
  static constexpr size_t kBytes = size_t{128} << 10;

  DumpBlock();

  void Fill(std::string_view lines);
  void Parse();

  std::span<const DumpRecord> records() const { return records_; }  // Blank lines give no record.
  int64_t lines() const { return lines_; }

 private:
  using Cell = DumpRecord::Cell;
  // Element N predicts the key that follows N fields of a record, as an index into the key table.
  using KeyOrder = std::array<uint8_t, schema::kNamesOf<schema::Field>.size() + 1>;

  std::string_view ParseWhileSound(std::string_view text);
  bool ParseRecord(json::Object& object, DumpRecord& record);
  bool ReadField(schema::Field field, json::Value& value, Cell& cell);
  bool ReadText(json::Value& value, std::string_view& text);
  std::string_view Keep(std::string_view text);

  json::Parser parser_;
  std::string text_;  // With simdjson's padding.
  // The key order last seen for each record kind. The extra entry is used until a record's kind is known.
  std::array<KeyOrder, schema::kNamesOf<schema::Kind>.size() + 1> key_orders_{};
  uint32_t lines_ = 0;
  std::vector<DumpRecord> records_;
  std::vector<DumpRecord::Member> members_;
  // `cells_` and `unescaped_` are sized for the whole block before parsing, so pointers into them stay valid.
  std::vector<Cell> cells_;
  std::string unescaped_;
  size_t cells_used_ = 0;
};

}  // namespace tracegraph
