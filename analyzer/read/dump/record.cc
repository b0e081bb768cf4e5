#include "analyzer/read/dump/record.h"

#include <bit>
#include <cstring>
#include <initializer_list>
#include <tuple>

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
  set(Form::kText, {kKind,   kText,        kRawNs,  kCut,    kApi,      kUntimed, kGraphNode, kDirection,
                    kSource, kDestination, kMemory, kType,   kAddress,  kPool,    kAction,    kComputeCapability,
                    kUuid,   kState,       kCode,   kReason, kStepKind, kChores});
  set(Form::kFlag, {kAsync});
  set(Form::kTriple, {kGrid, kBlock});
  set(Form::kMembers, {kAttrs, kLosses, kBuckets});
  return shapes;
}();

// A key's first 16 bytes, with zeros from its closing quote on. Comparing these takes no loop and no branch.
struct KeyWords {
  uint64_t low = 0;
  uint64_t high = 0;

  bool operator==(const KeyWords&) const = default;
  constexpr void Set(size_t place, uint64_t byte) { (place < 8 ? low : high) |= byte << (8 * (place % 8)); }
  constexpr uint8_t Hash() const { return static_cast<uint8_t>(((low + (high * 31)) * 0x9E3779B97F4A7C15U) >> 56U); }
};

// A mask that covers the bytes of `word` before its first quote character.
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

struct alignas(64) Slot {
  // Whether `key` is this slot's key, which is cheaper than a hash lookup. Always false for an empty slot, and for a
  // key that does not fit in 16 bytes with its closing quote.
  bool IsAt(const char* key) const {
    KeyWords found;
    std::memcpy(&found, key, sizeof(found));
    return (((found.low & mask.low) ^ quoted.low) | ((found.high & mask.high) ^ quoted.high)) == 0;
  }

  KeyWords words;
  KeyWords quoted{.low = 1};
  KeyWords mask;
  Field field{};
  Form shape{};
  int64_t least = 0;
};

// An open-addressed hash table of the field names. A slot is empty if `words.low` is 0.
constexpr auto kSlots = [] {
  std::array<Slot, 256> slots{};
  for (size_t field = 0; field < kNames.size(); ++field) {
    const std::string_view name = kNames[field];
    Slot slot{.field = static_cast<Field>(field),
              .shape = kForms[field],
              .least = kForms[field] == Form::kTime ? -kLargestTime : 0};
    for (size_t i = 0; i < std::min(name.size(), sizeof(KeyWords)); ++i)
      slot.words.Set(i, static_cast<uint8_t>(name[i]));
    if (name.size() < sizeof(KeyWords)) {
      slot.quoted = slot.words;
      slot.quoted.Set(name.size(), '"');
      for (size_t i = 0; i <= name.size(); ++i) slot.mask.Set(i, 0xFF);
    }
    uint8_t at = slot.words.Hash();
    while (slots[at].words.low != 0) ++at;
    slots[at] = slot;
  }
  return slots;
}();

// The fast path, since nearly every field is a count or a time.
bool ReadNumber(const Slot& slot, json::Value& value, int64_t& number) {
  return value.get(number) == simdjson::SUCCESS && number >= slot.least && number <= kLargestTime;
}

[[gnu::noinline]] const Slot* FindField(json::RawKey key) {
  const KeyWords words = WordsAt(key.start());
  for (uint8_t at = words.Hash(); kSlots[at].words.low != 0; ++at) {
    const Slot& slot = kSlots[at];
    if (slot.words != words) continue;
    const bool whole_key = (words.high >> 56U) == 0;
    return whole_key || schema::NameOf(slot.field) == std::string_view(key) ? &slot : nullptr;
  }
  return nullptr;
}

// The common kinds come first, since a comparison with a constant string compiles inline.
std::optional<schema::Kind> KindOf(std::string_view text) {
  using enum schema::Kind;
  if (text == schema::NameOf(kSpan)) return kSpan;
  if (text == schema::NameOf(kCall)) return kCall;
  if (text == schema::NameOf(kKernel)) return kKernel;
  return schema::ParseEnum<schema::Kind>(text);
}

}  // namespace

DumpBlock::DumpBlock() {
#ifdef SIMDJSON_THREADS_ENABLED
  parser_.threaded = false;
#endif
}

void DumpBlock::Fill(std::string_view lines) { text_.assign(lines).append(Input::kPadding, ' '); }

void DumpBlock::Parse() {
  constexpr size_t kShortestField = sizeof(R"("id":0)");
  std::string_view rest(text_.data(), text_.size() - Input::kPadding);
  records_.clear();
  members_.clear();
  unescaped_.clear();
  // Twice the size, because a line that fails on the fast path is parsed again.
  unescaped_.reserve(2 * text_.size());
  cells_.resize(std::max(cells_.size(), (std::min(rest.size(), kBytes) / kShortestField) + (2 * kNames.size())));
  cells_used_ = 0;
  lines_ = 0;
  // After the fast path fails, lines are parsed one at a time, so that a bad line cannot spoil the next.
  for (rest = ParseWhileSound(rest); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    ++lines_;
    if (json::IsBlank(line)) continue;
    DumpRecord& record = records_.emplace_back();
    if (!json::WithObject(parser_, line, [&](json::Object& object) { return ParseRecord(object, record); }))
      record = {};
    record.line_ = lines_;
  }
}

// The fast path: parses all lines in one pass. Returns the rest of `text`, from the first line that is not exactly one
// JSON object.
std::string_view DumpBlock::ParseWhileSound(std::string_view text) {
  simdjson::ondemand::document_stream stream;
  // With the same batch size on every call, simdjson reuses its buffers.
  if (parser_.iterate_many(text.data(), text.size(), std::max(text.size(), kBytes) + 1).get(stream) !=
      simdjson::SUCCESS)
    return text;
  for (auto document : stream) {
    json::Object object;
    const char* after = text.end();
    DumpRecord& record = records_.emplace_back();
    const bool parsed = document.get_object().get(object) == simdjson::SUCCESS && ParseRecord(object, record);
    if (parsed) std::ignore = document.current_location().get(after);
    const size_t length = text.find('\n');
    if (!parsed || length == std::string_view::npos || text.data() + length + 1 != after) {
      records_.pop_back();
      break;
    }
    record.line_ = ++lines_;
    text.remove_prefix(length + 1);
  }
  return text;
}

// Flattened, so that simdjson's iterators stay in registers.
[[gnu::flatten]] bool DumpBlock::ParseRecord(json::Object& object, DumpRecord& record) {
  Cell* const cells = &cells_[cells_used_];
  const size_t first_member = members_.size();
  uint8_t used = 0;
  KeyOrder* order = &key_orders_.back();
  const bool valid = json::ForEachRawMember(object, [&](json::RawKey key, json::Value& value) {
    uint8_t& expected = (*order)[used];
    const Slot* slot = &kSlots[expected];
    if (!slot->IsAt(key.start())) [[unlikely]] {
      slot = FindField(key);
      if (slot != nullptr) expected = static_cast<uint8_t>(slot - kSlots.data());
    }
    if (slot == nullptr) {
      ++record.unknown_fields_;
    } else if (slot->shape <= Form::kTime ? ReadNumber(*slot, value, cells[used].number)
                                          : ReadField(slot->field, value, cells[used])) {
      if (slot->field == Field::kKind) {
        record.kind_ = KindOf(cells[used].text);
        if (record.kind_) order = &key_orders_[static_cast<size_t>(*record.kind_)];
      }
      uint8_t& place = record.cell_of_[DumpRecord::Index(slot->field)];
      if (place != 0) [[unlikely]] {
        cells[place - 1] = cells[used];
      } else {
        place = ++used;
      }
    } else if (json::Token(value) != "null") {
      record.bad_field_ = slot->field;
    }
    return true;
  });
  cells_used_ += used;
  record.cells_ = cells;
  record.members_ = &members_;
  record.first_member_ = static_cast<uint32_t>(first_member);
  record.member_count_ = static_cast<uint32_t>(members_.size() - first_member);
  return valid;
}

// Copies `text`, because simdjson's unescaped strings last only until it parses the next record.
std::string_view DumpBlock::Keep(std::string_view text) {
  unescaped_ += text;
  return std::string_view(unescaped_).substr(unescaped_.size() - text.size());
}

// A short string with no escape, such as a record's kind, is not copied: `text` points into the block.
bool DumpBlock::ReadText(json::Value& value, std::string_view& text) {
  const char* token = value.raw_json_token().data();
  for (size_t end = 1; token[0] == '"' && end < sizeof(KeyWords) && token[end] != '\\'; ++end) {
    if (token[end] != '"') continue;
    text = {token + 1, end - 1};
    return value.get_raw_json_string().error() == simdjson::SUCCESS;
  }
  if (value.get(text) != simdjson::SUCCESS) return false;
  text = Keep(text);
  return true;
}

[[gnu::noinline, gnu::flatten]] bool DumpBlock::ReadField(Field field, json::Value& value, Cell& cell) {
  switch (kForms[DumpRecord::Index(field)]) {
    case Form::kCount:
    case Form::kTime:
    case Form::kInteger:
      cell.number = json::As<int64_t>(value).value_or(kUnknown);
      return true;
    case Form::kText:
      cell.text = std::string_view();
      return ReadText(value, cell.text);
    case Form::kFlag:
      cell.number = json::As<bool>(value).value_or(false) ? 1 : 0;
      return true;
    case Form::kTriple: {
      std::array<int32_t, 3> triple{};
      size_t count = 0;
      const bool numbers = json::ForEachElement(value, [&](json::Value& element) {
        int64_t number = 0;
        if (count == triple.size() || element.get(number) != simdjson::SUCCESS) return false;
        triple[count++] = static_cast<int32_t>(number);
        return true;
      });
      cell.triple = triple;
      return numbers && count == triple.size();
    }
    case Form::kMembers:
      return json::ForEachMember(value, [this](std::string_view key, json::Value& member) {
        if (const auto integer = json::As<int64_t>(member)) {
          members_.emplace_back(Keep(key), *integer);
        } else if (const auto real = json::As<double>(member)) {
          members_.emplace_back(Keep(key), *real);
        } else if (const auto text = json::As<std::string_view>(member)) {
          members_.emplace_back(Keep(key), Keep(*text));
        }
        return true;
      });
  }
  return false;
}

}  // namespace tracegraph
