#include "analyzer/read/dump_record.h"

#include <initializer_list>

namespace tracegraph {
namespace {

using schema::Field;

enum class Shape : uint8_t { kCount, kTime, kInteger, kText, kFlag, kTriple, kMembers };

constexpr auto& kNames = schema::kNamesOf<Field>;

constexpr auto kShapes = [] {
  using enum Field;
  std::array<Shape, kNames.size()> shapes{};
  const auto set = [&shapes](Shape shape, std::initializer_list<Field> fields) {
    for (const Field field : fields) shapes[static_cast<size_t>(field)] = shape;
  };
  set(Shape::kTime, {kStartNs, kEndNs, kTimeNs});
  set(Shape::kInteger, {kPriority, kEventSync, kSharedBytes});
  set(Shape::kText,
      {kKind,   kText, kRawNs,   kCut,  kApi,    kUntimed,           kGraphNode, kDirection, kSource, kDestination,
       kMemory, kType, kAddress, kPool, kAction, kComputeCapability, kUuid,      kState,     kCode,   kReason});
  set(Shape::kFlag, {kAsync});
  set(Shape::kTriple, {kGrid, kBlock});
  set(Shape::kMembers, {kAttrs, kLosses});
  return shapes;
}();

// An open-addressed table of the field names, so that a key costs one comparison.
constexpr uint8_t kEmptySlot = 0xFF;

constexpr uint8_t HashOf(std::string_view key) {
  return static_cast<uint8_t>((key.size() * 37) + (static_cast<size_t>(key.front()) * 11) +
                              (static_cast<size_t>(key.back()) * 5));
}

constexpr auto kSlots = [] {
  std::array<uint8_t, 256> slots{};
  slots.fill(kEmptySlot);
  for (size_t field = 0; field < kNames.size(); ++field) {
    uint8_t slot = HashOf(kNames[field]);
    while (slots[slot] != kEmptySlot) ++slot;
    slots[slot] = static_cast<uint8_t>(field);
  }
  return slots;
}();

// Keys are a few bytes long, where a loop beats a call of memcmp.
bool SameKey(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

std::optional<Field> FieldNamed(std::string_view key) {
  if (key.empty()) return std::nullopt;
  for (uint8_t slot = HashOf(key); kSlots[slot] != kEmptySlot; ++slot) {
    if (SameKey(kNames[kSlots[slot]], key)) return static_cast<Field>(kSlots[slot]);
  }
  return std::nullopt;
}

}  // namespace

bool DumpRecord::Parse(json::Parser& parser, std::string_view line) {
  present_ = 0;
  unknown_fields_ = 0;
  bad_field_.reset();
  members_.clear();
  return json::ParseObject(parser, line, [this](std::string_view key, json::Value& value) {
    const std::optional<Field> field = FieldNamed(key);
    if (!field) {
      ++unknown_fields_;
    } else if (ReadField(*field, value)) {
      present_ |= uint64_t{1} << Index(*field);
    } else if (json::Token(value) != "null") {
      bad_field_ = field;
    }
    return true;
  });
}

bool DumpRecord::ReadField(Field field, json::Value& value) {
  int64_t& number = numbers_[Index(field)];
  switch (kShapes[Index(field)]) {
    case Shape::kCount:
      return value.get(number) == simdjson::SUCCESS && number >= 0 && number <= kLargestTime;
    case Shape::kTime:
      return value.get(number) == simdjson::SUCCESS && number >= -kLargestTime && number <= kLargestTime;
    case Shape::kInteger:
      if (value.get(number) != simdjson::SUCCESS) number = kUnknown;
      return true;
    case Shape::kText:
      return value.get(texts_[Index(field)]) == simdjson::SUCCESS;
    case Shape::kFlag:
      number = json::As<bool>(value).value_or(false) ? 1 : 0;
      return true;
    case Shape::kTriple: {
      std::array<int32_t, 3>& triple = triples_[field == Field::kGrid ? 0 : 1];
      size_t count = 0;
      return json::ForEachElement(value,
                                  [&](json::Value& element) {
                                    if (count == triple.size() || element.get(number) != simdjson::SUCCESS)
                                      return false;
                                    triple[count++] = static_cast<int32_t>(number);
                                    return true;
                                  }) &&
             count == triple.size();
    }
    case Shape::kMembers:
      return json::ForEachMember(value, [this](std::string_view key, json::Value& member) {
        if (const auto integer = json::As<int64_t>(member)) {
          members_.emplace_back(key, *integer);
        } else if (const auto real = json::As<double>(member)) {
          members_.emplace_back(key, *real);
        } else if (const auto text = json::As<std::string_view>(member)) {
          members_.emplace_back(key, *text);
        }
        return true;
      });
  }
  return false;
}

}  // namespace tracegraph
