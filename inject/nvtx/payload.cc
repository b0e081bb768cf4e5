#include "inject/nvtx/payload.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "schema/collective_names.h"

namespace tracegraph::inject::nvtx {
namespace {

enum class Form : uint8_t { kSigned, kUnsigned, kHex, kReal, kTextPointer, kTextInline, kTextHandle };

struct Shape {
  Form form;
  size_t size;
};

struct Entry {
  const Registered* key;
  Shape shape;
  size_t offset;
  bool is_message;
};

using Layout = std::vector<Entry>;
using SchemaKey = std::pair<uint32_t, uint64_t>;  // Ids are unique only within a domain.

struct Schemas {
  std::map<SchemaKey, Layout> layouts;  // An entry never changes, so it can be read without the lock.
  std::map<SchemaKey, size_t> enum_sizes;
  std::map<uint64_t, int64_t> collectives;  // The number of collectives so far, by NCCL communicator.
};

constexpr size_t kMostSchemas = 65'536;

Schemas& AllSchemas() {
  static auto* const kSchemas = new Schemas;
  return *kSchemas;
}

SchemaKey KeyOf(const Registered* domain, uint64_t id) { return {domain != nullptr ? domain->index : 0, id}; }

uint64_t ChooseId(bool has_id, uint64_t wanted) {
  static std::atomic<uint64_t> next{NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START};
  return has_id && wanted != 0 ? wanted : next++;
}

std::optional<Shape> ShapeOfType(uint64_t type) {
  switch (type) {
    case NVTX_PAYLOAD_ENTRY_TYPE_CHAR:
    case NVTX_PAYLOAD_ENTRY_TYPE_INT8:
      return Shape{Form::kSigned, 1};
    case NVTX_PAYLOAD_ENTRY_TYPE_UCHAR:
    case NVTX_PAYLOAD_ENTRY_TYPE_UINT8:
    case NVTX_PAYLOAD_ENTRY_TYPE_BYTE:
      return Shape{Form::kUnsigned, 1};
    case NVTX_PAYLOAD_ENTRY_TYPE_SHORT:
    case NVTX_PAYLOAD_ENTRY_TYPE_INT16:
      return Shape{Form::kSigned, 2};
    case NVTX_PAYLOAD_ENTRY_TYPE_USHORT:
    case NVTX_PAYLOAD_ENTRY_TYPE_UINT16:
      return Shape{Form::kUnsigned, 2};
    case NVTX_PAYLOAD_ENTRY_TYPE_INT:
    case NVTX_PAYLOAD_ENTRY_TYPE_INT32:
      return Shape{Form::kSigned, 4};
    case NVTX_PAYLOAD_ENTRY_TYPE_UINT:
    case NVTX_PAYLOAD_ENTRY_TYPE_UINT32:
    case NVTX_PAYLOAD_ENTRY_TYPE_CATEGORY:
    case NVTX_PAYLOAD_ENTRY_TYPE_COLOR_ARGB:
    case NVTX_PAYLOAD_ENTRY_TYPE_PID_UINT32:
    case NVTX_PAYLOAD_ENTRY_TYPE_TID_UINT32:
      return Shape{Form::kUnsigned, 4};
    case NVTX_PAYLOAD_ENTRY_TYPE_LONG:
    case NVTX_PAYLOAD_ENTRY_TYPE_LONGLONG:
    case NVTX_PAYLOAD_ENTRY_TYPE_INT64:
      return Shape{Form::kSigned, 8};
    case NVTX_PAYLOAD_ENTRY_TYPE_ULONG:
    case NVTX_PAYLOAD_ENTRY_TYPE_ULONGLONG:
    case NVTX_PAYLOAD_ENTRY_TYPE_UINT64:
    case NVTX_PAYLOAD_ENTRY_TYPE_SIZE:
    case NVTX_PAYLOAD_ENTRY_TYPE_PID_UINT64:
    case NVTX_PAYLOAD_ENTRY_TYPE_TID_UINT64:
      return Shape{Form::kUnsigned, 8};
    case NVTX_PAYLOAD_ENTRY_TYPE_ADDRESS:
      return Shape{Form::kHex, sizeof(void*)};
    case NVTX_PAYLOAD_ENTRY_TYPE_FLOAT:
    case NVTX_PAYLOAD_ENTRY_TYPE_FLOAT32:
      return Shape{Form::kReal, 4};
    case NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE:
    case NVTX_PAYLOAD_ENTRY_TYPE_FLOAT64:
      return Shape{Form::kReal, 8};
    case NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE:
      return Shape{Form::kTextHandle, sizeof(void*)};
    default:
      return std::nullopt;
  }
}

// Supports scalars, enums and narrow strings. Nullopt for arrays, unions and nested layouts.
std::optional<Shape> ShapeOf(const Registered* domain, const nvtxPayloadSchemaEntry_t& entry) {
  const bool pointer = (entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_POINTER) != 0;
  const uint64_t array = NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_TYPE(entry.flags);
  if ((entry.flags & (NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE)) != 0) {
    return std::nullopt;
  }
  if (entry.type == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING || entry.type == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8) {
    const bool terminated = array == 0 || array == NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED;
    if (pointer) return terminated ? std::optional(Shape{Form::kTextPointer, sizeof(void*)}) : std::nullopt;
    if (array == NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED) return Shape{Form::kTextInline, 0};
    if (array > NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE) return std::nullopt;
    if (entry.arrayOrUnionDetail > 0) return Shape{Form::kTextInline, entry.arrayOrUnionDetail};
    return Shape{Form::kTextPointer, sizeof(void*)};
  }
  if (pointer) return Shape{Form::kHex, sizeof(void*)};
  if (array != 0) return std::nullopt;
  const std::scoped_lock lock(RegistryMutex());
  const auto found = AllSchemas().enum_sizes.find(KeyOf(domain, entry.type));
  return found != AllSchemas().enum_sizes.end() ? Shape{Form::kUnsigned, found->second} : ShapeOfType(entry.type);
}

Layout LayOut(const Registered* domain, const nvtxPayloadSchemaAttr_t& attributes) {
  const auto has = [&](uint64_t field) { return (attributes.fieldMask & field) != 0; };
  Layout layout;
  if (attributes.entries == nullptr) return layout;
  if (has(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE) && attributes.type >= NVTX_PAYLOAD_SCHEMA_TYPE_UNION) return layout;
  const bool counted = has(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES) && attributes.numEntries > 0;
  const size_t pack =
      has(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT) && attributes.packAlign > 0 ? attributes.packAlign : 8;
  const bool nccl = domain != nullptr && domain->text == "NCCL";

  // An entry without an offset follows the previous one, so it cannot be placed after an entry of unknown size.
  std::optional<size_t> next = 0;
  for (size_t i = 0; counted ? i < attributes.numEntries : attributes.entries[i].type != 0; ++i) {
    const nvtxPayloadSchemaEntry_t& entry = attributes.entries[i];
    std::optional<Shape> shape = ShapeOf(domain, entry);
    if (entry.offset != 0) next = entry.offset;
    if (!shape || !next) {
      next.reset();
      continue;
    }
    const size_t align = shape->form == Form::kTextInline || entry.offset != 0 ? 1 : std::min(shape->size, pack);
    const size_t offset = (*next + align - 1) / align * align;
    next = shape->size > 0 ? std::optional(offset + shape->size) : std::nullopt;
    if ((entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_HIDE) != 0) continue;

    std::string_view key = LabelOf(entry.name).text;
    if (const auto* known = std::ranges::find(schema::kNcclKeys, key, [](const auto& pair) { return pair.first; });
        nccl && known != schema::kNcclKeys.end()) {
      key = known->second;
      if (key.ends_with("communicator")) shape->form = Form::kHex;
    }
    constexpr uint64_t kRoleBits = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE | NVTX_PAYLOAD_ENTRY_FLAG_TIMESTAMP;
    layout.push_back({.key = &Registry::Strings().Add(key.empty() ? "field_" + std::to_string(i) : std::string(key)),
                      .shape = *shape,
                      .offset = offset,
                      .is_message = (entry.flags & kRoleBits) == NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE});
  }
  return layout;
}

template <typename Value>
Value Load(std::string_view bytes) {
  Value value{};
  std::memcpy(static_cast<void*>(&value), bytes.data(),
              std::min(sizeof(value), bytes.size()));  // NOLINT(bugprone-sizeof-expression)
  return value;
}

// Calls `visit(entry, bytes)` for each entry that lies within its payload.
template <typename Visit>
void ForEachEntry(const Registered* domain, Payloads payloads, Visit visit) {
  for (const nvtxPayloadData_t& payload : payloads) {
    const Layout* layout = nullptr;
    {
      const std::scoped_lock lock(RegistryMutex());
      const auto found = AllSchemas().layouts.find(KeyOf(domain, payload.schemaId));
      if (found != AllSchemas().layouts.end()) layout = &found->second;
    }
    if (layout == nullptr || payload.payload == nullptr) continue;
    for (const Entry& entry : *layout) {
      if (entry.offset >= payload.size || entry.shape.size > payload.size - entry.offset) continue;
      const char* start = static_cast<const char*>(payload.payload) + entry.offset;
      const size_t room = entry.shape.size > 0 ? entry.shape.size : payload.size - entry.offset;
      visit(entry, std::string_view(start, entry.shape.form == Form::kTextInline ? strnlen(start, room) : room));
    }
  }
}

Label TextIn(Form form, std::string_view bytes) {
  if (form == Form::kTextPointer) return LabelOf(Load<const char*>(bytes));
  if (form == Form::kTextHandle) return LabelOf(Load<nvtxStringHandle_t>(bytes));
  return form == Form::kTextInline ? Label{bytes} : Label{};
}

}  // namespace

uint64_t RegisterSchema(const Registered* domain, const nvtxPayloadSchemaAttr_t* attributes) {
  if (attributes == nullptr) return 0;
  const uint64_t id =
      ChooseId((attributes->fieldMask & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID) != 0, attributes->schemaId);
  Layout layout = LayOut(domain, *attributes);
  const std::scoped_lock lock(RegistryMutex());
  if (AllSchemas().layouts.size() < kMostSchemas) AllSchemas().layouts.emplace(KeyOf(domain, id), std::move(layout));
  return id;
}

uint64_t RegisterEnum(const Registered* domain, const nvtxPayloadEnumAttr_t* attributes) {
  if (attributes == nullptr) return 0;
  const uint64_t id =
      ChooseId((attributes->fieldMask & NVTX_PAYLOAD_ENUM_ATTR_FIELD_SCHEMA_ID) != 0, attributes->schemaId);
  const size_t size = attributes->sizeOfEnum;
  const std::scoped_lock lock(RegistryMutex());
  if (size >= 1 && size <= sizeof(uint64_t) && AllSchemas().enum_sizes.size() < kMostSchemas) {
    AllSchemas().enum_sizes.emplace(KeyOf(domain, id), size);
  }
  return id;
}

Label MessageIn(const Registered* domain, Payloads payloads) {
  Label message;
  ForEachEntry(domain, payloads, [&message](const Entry& entry, std::string_view bytes) {
    if (entry.is_message) message = TextIn(entry.shape.form, bytes);
  });
  return message;
}

std::optional<int64_t> CountCollective(const Registered* domain, const Label& label, Payloads payloads) {
  if (domain == nullptr || domain->text != schema::kNcclDomain ||
      !schema::IsCounted(schema::CollectiveKindOf(label.text)))
    return std::nullopt;
  std::optional<int64_t> sequence;
  ForEachEntry(domain, payloads, [&sequence](const Entry& entry, std::string_view bytes) {
    if (entry.key->text != "communicator") return;
    const std::scoped_lock lock(RegistryMutex());
    if (AllSchemas().collectives.size() < kMostSchemas) sequence = ++AllSchemas().collectives[Load<uint64_t>(bytes)];
  });
  return sequence;
}

void AddPayloads(ThreadRanges& ranges, const Registered* domain, Payloads payloads) {
  static_assert(std::endian::native == std::endian::little, "narrow integers are widened by copying their bytes");
  ForEachEntry(domain, payloads, [&ranges](const Entry& entry, std::string_view bytes) {
    if (entry.is_message) return;
    const Label key{entry.key->text, entry.key};
    const Form form = entry.shape.form;
    if (form == Form::kSigned) {
      const size_t unused = 64 - (8 * bytes.size());
      ranges.AddAttribute(key, EventType::kSigned, static_cast<int64_t>(Load<uint64_t>(bytes) << unused) >> unused);
    } else if (form == Form::kUnsigned || form == Form::kHex) {
      ranges.AddAttribute(key, form == Form::kHex ? EventType::kHex : EventType::kUnsigned, Load<int64_t>(bytes));
    } else if (form == Form::kReal) {
      const double real = bytes.size() == sizeof(float) ? Load<float>(bytes) : Load<double>(bytes);
      ranges.AddAttribute(key, EventType::kReal, std::bit_cast<int64_t>(real));
    } else {
      ranges.AddAttribute(key, TextIn(form, bytes));
    }
  });
}

}  // namespace tracegraph::inject::nvtx
