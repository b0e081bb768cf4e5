#include "analyzer/read/dump_record.h"

#include <bit>
#include <cstring>
#include <initializer_list>

namespace tracegraph {
namespace {

using schema::Field;

enum class Form : uint8_t { kCount, kTime, kInteger, kText, kFlag, kTriple, kMembers };

constexpr auto& kNames = schema::kNamesOf<Field>;

constexpr auto kForms = [] {
  using enum Field;
  std::array<Form, kNames.size()> shapes{};
  const auto set = [&shapes](Form shape, std::initializer_list<Field> fields) {
    for (const Field field : fields) shapes[static_cast<size_t>(field)] = shape;
  };
  set(Form::kTime, {kStartNs, kEndNs, kTimeNs});
  set(Form::kInteger, {kPriority, kEventSync, kSharedBytes});
  set(Form::kText,
      {kKind,   kText, kRawNs,   kCut,  kApi,    kUntimed,           kGraphNode, kDirection, kSource, kDestination,
       kMemory, kType, kAddress, kPool, kAction, kComputeCapability, kUuid,      kState,     kCode,   kReason});
  set(Form::kFlag, {kAsync});
  set(Form::kTriple, {kGrid, kBlock});
  set(Form::kMembers, {kAttrs, kLosses});
  return shapes;
}();

// A key's first 16 bytes, with zeros from its closing quote on. Comparing these takes no loop and no branch.
struct KeyWords {
  uint64_t low = 0;
  uint64_t high = 0;

  bool operator==(const KeyWords&) const = default;
  constexpr uint8_t Hash() const { return static_cast<uint8_t>(((low + (high * 31)) * 0x9E3779B97F4A7C15U) >> 56U); }
};

// Ones in the bytes before the first quote.
uint64_t BeforeQuote(uint64_t word) {
  constexpr uint64_t kOnes = 0x0101010101010101U;
  const uint64_t zeroed = word ^ (kOnes * '"');
  const uint64_t quotes = ((zeroed - kOnes) & ~zeroed & (kOnes << 7U)) >> 7U;
  return (quotes & (0 - quotes)) - 1;
}

// Reads past a short key, into the rest of the line or the padding after it.
KeyWords WordsAt(const char* key) {
  static_assert(std::endian::native == std::endian::little);
  std::array<uint64_t, 2> words{};
  std::memcpy(words.data(), key, sizeof(words));
  const uint64_t low_mask = BeforeQuote(words[0]);
  return {words[0] & low_mask, words[1] & BeforeQuote(words[1]) & (0 - (low_mask >> 63U))};
}

struct Slot {
  KeyWords words;
  Field field{};
  Form shape{};
  int64_t least = 0;
};

// Open-addressed, and empty where `low` is 0.
constexpr auto kSlots = [] {
  std::array<Slot, 256> slots{};
  for (size_t field = 0; field < kNames.size(); ++field) {
    KeyWords words;
    for (size_t i = 0; i < std::min(kNames[field].size(), sizeof(words)); ++i) {
      (i < 8 ? words.low : words.high) |= static_cast<uint64_t>(kNames[field][i]) << (8 * (i % 8));
    }
    uint8_t slot = words.Hash();
    while (slots[slot].words.low != 0) ++slot;
    slots[slot] = {words, static_cast<Field>(field), kForms[field], kForms[field] == Form::kTime ? -kLargestTime : 0};
  }
  return slots;
}();

// Nearly every field is a count or a time.
bool ReadNumber(const Slot& slot, json::Value& value, int64_t& number) {
  return value.get(number) == simdjson::SUCCESS && number >= slot.least && number <= kLargestTime;
}

// A short word with no escape, such as a record's kind, is used where it lies.
bool ReadText(json::Value& value, std::string_view& text) {
  const char* token = value.raw_json_token().data();
  for (size_t end = 1; token[0] == '"' && end < sizeof(KeyWords) && token[end] != '\\'; ++end) {
    if (token[end] != '"') continue;
    text = {token + 1, end - 1};
    return value.get_raw_json_string().error() == simdjson::SUCCESS;
  }
  return value.get(text) == simdjson::SUCCESS;
}

const Slot* FindField(json::RawKey key) {
  const KeyWords words = WordsAt(key.start());
  for (uint8_t at = words.Hash(); kSlots[at].words.low != 0; ++at) {
    const Slot& slot = kSlots[at];
    if (slot.words != words) continue;
    const bool whole_key = (words.high >> 56U) == 0;
    return whole_key || schema::NameOf(slot.field) == std::string_view(key) ? &slot : nullptr;
  }
  return nullptr;
}

}  // namespace

// Flattened, so that simdjson's iterators stay in registers.
[[gnu::flatten]] bool DumpRecord::Parse(json::Object& object) {
  unknown_fields_ = 0;
  bad_field_.reset();
  members_.clear();
  uint64_t present = 0;
  const bool valid = json::ForEachRawMember(object, [&](json::RawKey key, json::Value& value) {
    const Slot* slot = FindField(key);
    if (slot == nullptr) {
      ++unknown_fields_;
    } else if (slot->shape <= Form::kTime ? ReadNumber(*slot, value, numbers_[Index(slot->field)])
                                          : ReadField(slot->field, value)) {
      present |= uint64_t{1} << Index(slot->field);
    } else if (json::Token(value) != "null") {
      bad_field_ = slot->field;
    }
    return true;
  });
  present_ = present;
  return valid;
}

[[gnu::noinline]] bool DumpRecord::ReadField(Field field, json::Value& value) {
  int64_t& number = numbers_[Index(field)];
  switch (kForms[Index(field)]) {
    case Form::kCount:
    case Form::kTime:
    case Form::kInteger:
      if (value.get(number) != simdjson::SUCCESS) number = kUnknown;
      return true;
    case Form::kText:
      return ReadText(value, texts_[Index(field)]);
    case Form::kFlag:
      number = json::As<bool>(value).value_or(false) ? 1 : 0;
      return true;
    case Form::kTriple: {
      std::array<int32_t, 3>& triple = triples_[field == Field::kGrid ? 0 : 1];
      size_t count = 0;
      const bool numbers = json::ForEachElement(value, [&](json::Value& element) {
        if (count == triple.size() || element.get(number) != simdjson::SUCCESS) return false;
        triple[count++] = static_cast<int32_t>(number);
        return true;
      });
      return numbers && count == triple.size();
    }
    case Form::kMembers:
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
