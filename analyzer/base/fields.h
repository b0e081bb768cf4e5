// Declares each field of a result once, with its unit and its meaning. JSON, the JSON Schemas, the viewer's types and
// the columns of tables all come from that declaration:
//
//   void Declare(FieldList<DeviceRow>& f) {
//     f.Add("busy_ns", &DeviceRow::busy_ns, kNs, "Time with any kernel, memcpy or memset running.");
//   }
//
// A field's type is that of its member, or what its function returns. A std::optional is the only source of null.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "analyzer/base/format.h"
#include "analyzer/base/unit.h"
#include "analyzer/base/value.h"
#include "schema/enum_names.h"

namespace tracegraph {

enum FieldTraits : uint8_t {
  kPlain = 0,
  kShown = 1,    // Shown in a query's text output.
  kAdds = 2,     // Can be summed over rows, so the remainder of a cut list includes it.
  kRising = 4,   // A number that sorts lowest first. Other numbers sort highest first, and text from A.
  kMayLack = 8,  // Omitted when unknown, rather than written as null.

  kOverlaps = 16,  // With kAdds: for this input the rows overlap, so the sum is unknown.
  kIfAny = 32,     // With kShown: left out of the text if no row has a value.
  kAdded = 64,     // Always written, but the outputs of an earlier release lack it.
  kShownIfAny = kShown | kIfAny,
  kShownIfAnyAdded = kShownIfAny | kAdded,
  kShownSum = kShown | kAdds,
  kShownRising = kShown | kRising,
  kShownOverlapping = kShownSum | kOverlaps,
};

struct FieldSpec;
using RecordType = std::vector<FieldSpec>;

struct ValueType {
  enum Form : uint8_t { kNull = 1, kFlag = 2, kInteger = 4, kNumber = 8, kText = 16, kList = 32, kRecord = 64 };

  static ValueType ListOf(ValueType item);
  static ValueType MapOf(ValueType item);
  static ValueType Of(RecordType fields);

  unsigned forms = 0;                        // A mask of the Forms that the value can take, or 0 for any.
  std::vector<std::string_view> words;       // The known values of a string. Later releases may add more.
  std::shared_ptr<const ValueType> item;     // The type of a list's items, or of a record's members beyond `fields`.
  std::shared_ptr<const RecordType> fields;  // A record's declared fields.
  size_t length = 0;                         // A list's length, if it is fixed.
};

// What it takes to print and to sum a field's values.
struct ColumnSpec {
  std::string_view name;
  Unit unit{};
  FieldTraits traits = kPlain;
};

struct FieldSpec : ColumnSpec {
  std::string_view meaning;
  ValueType type;
  std::function<Value(const void* row)> get;
  std::function<void(void* row, size_t width)> shorten;  // Empty unless the field is a member.
};

template <typename Row>
class FieldList;

// The fields that `Declare(FieldList<Row>&)` lists.
template <typename Row>
const std::shared_ptr<const RecordType>& RecordOf();

NamedValues ValuesOfRecord(const RecordType& fields, const void* row);

namespace field_detail {
template <typename T, template <typename...> class Template>
inline constexpr bool kIs = false;
template <template <typename...> class Template, typename... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;
}  // namespace field_detail

// A class without declared fields, such as a Page, is supported through its members `AsValue`, `Type` and
// `ShortenTexts`.
template <typename T>
Value ToValue(const T& value) {
  using field_detail::kIs;
  if constexpr (std::is_same_v<T, Value>) {
    return value;
  } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, double> || std::is_same_v<T, NamedValues>) {
    return Value(value);
  } else if constexpr (std::is_integral_v<T>) {
    return Value(static_cast<int64_t>(value));
  } else if constexpr (std::is_enum_v<T>) {
    return Value(std::string(schema::NameOf(value)));
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    return Value(std::string(value));
  } else if constexpr (kIs<T, std::optional>) {
    return value ? ToValue(*value) : Value();
  } else if constexpr (kIs<T, std::map>) {
    NamedValues record;
    for (const auto& [name, item] : value) record.push_back({name, ToValue(item)});
    return Value(std::move(record));
  } else if constexpr (requires { value.begin(); }) {
    Values list;
    list.reserve(value.size());
    for (const auto& item : value) list.push_back(ToValue(item));
    return Value(std::move(list));
  } else if constexpr (requires { value.AsValue(); }) {
    return value.AsValue();
  } else {
    return Value(ValuesOfRecord(*RecordOf<T>(), &value));
  }
}

template <typename T>
ValueType TypeOf() {
  using field_detail::kIs;
  if constexpr (std::is_same_v<T, Value>) {
    return {};
  } else if constexpr (std::is_same_v<T, NamedValues>) {
    return {ValueType::kRecord};
  } else if constexpr (std::is_same_v<T, bool>) {
    return {ValueType::kFlag};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return {std::is_integral_v<T> ? ValueType::kInteger : ValueType::kNumber};
  } else if constexpr (std::is_enum_v<T>) {
    return {ValueType::kText, {schema::kNamesOf<T>.begin(), schema::kNamesOf<T>.end()}};
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    return {ValueType::kText};
  } else if constexpr (kIs<T, std::optional>) {
    ValueType type = TypeOf<typename T::value_type>();
    type.forms |= ValueType::kNull;
    return type;
  } else if constexpr (kIs<T, std::map>) {
    return ValueType::MapOf(TypeOf<typename T::mapped_type>());
  } else if constexpr (requires(T list) { list.begin(); }) {
    ValueType type = ValueType::ListOf(TypeOf<typename T::value_type>());
    if constexpr (requires { std::tuple_size<T>::value; }) type.length = std::tuple_size_v<T>;
    return type;
  } else if constexpr (requires { T::Type(); }) {
    return T::Type();
  } else {
    return {.forms = ValueType::kRecord, .fields = RecordOf<T>()};
  }
}

// Shortens every std::string that is stored in `value`, at any depth, to `width` characters.
template <typename T>
void ShortenTexts(T& value, size_t width) {
  using field_detail::kIs;
  if constexpr (std::is_same_v<T, std::string>) {
    value = Shorten(value, width);
  } else if constexpr (std::is_same_v<T, NamedValue>) {
    value.value.ShortenTexts(width);
  } else if constexpr (kIs<T, std::optional>) {
    if (value) ShortenTexts(*value, width);
  } else if constexpr (kIs<T, std::map>) {
    for (auto& [name, item] : value) ShortenTexts(item, width);
  } else if constexpr (kIs<T, std::vector>) {
    for (auto& item : value) ShortenTexts(item, width);
  } else if constexpr (requires { value.ShortenTexts(width); }) {
    value.ShortenTexts(width);
  } else if constexpr (requires(FieldList<T>& list) { Declare(list); }) {
    for (const FieldSpec& field : *RecordOf<T>()) {
      if (field.shorten) field.shorten(&value, width);
    }
  }
}

// In every method, `get` is a pointer to a member of `Row`, or a function of a row.
template <typename Row>
class FieldList {
 public:
  template <typename Get>
  using TypeFrom = std::remove_cvref_t<std::invoke_result_t<Get, const Row&>>;

  template <typename Get>
  void Add(std::string_view name, const Get& get, Unit unit, std::string_view meaning, FieldTraits traits = kPlain) {
    AddAs(name, get, TypeOf<TypeFrom<Get>>(), meaning, traits);
    fields_.back().unit = unit;
  }

  template <typename Get>
  void Add(std::string_view name, const Get& get, std::string_view meaning, FieldTraits traits = kPlain) {
    Add(name, get, Unit::kNoUnit, meaning, traits);
  }

  // Like Add, for a field whose JSON type does not follow from its C++ type.
  template <typename Get>
  void AddAs(std::string_view name, const Get& get, ValueType type, std::string_view meaning,
             FieldTraits traits = kPlain) {
    FieldSpec& field = fields_.emplace_back(FieldSpec{{name, Unit::kNoUnit, traits}, meaning, std::move(type)});
    if ((traits & kMayLack) != 0) field.type.forms &= ~unsigned{ValueType::kNull};
    field.get = [get](const void* row) { return ToValue(std::invoke(get, *static_cast<const Row*>(row))); };
    if constexpr (std::is_member_object_pointer_v<Get>)
      field.shorten = [get](void* row, size_t width) { ShortenTexts(static_cast<Row*>(row)->*get, width); };
  }

  // Adds the fields of a nested struct as if they were the row's own. `get` returns a reference to that struct.
  template <typename Get>
  void Include(const Get& get) {
    for (FieldSpec field : *RecordOf<TypeFrom<Get>>()) {
      field.get = [get, inner = std::move(field.get)](const void* row) {
        return inner(&std::invoke(get, *static_cast<const Row*>(row)));
      };
      if constexpr (std::is_member_object_pointer_v<Get>) {
        field.shorten = [get, inner = std::move(field.shorten)](void* row, size_t width) {
          if (inner) inner(&(static_cast<Row*>(row)->*get), width);
        };
      } else {
        field.shorten = nullptr;
      }
      fields_.push_back(std::move(field));
    }
  }

  // Fields whose names are known only at run time. `get` gives NamedValues, each of the type `each`.
  template <typename Get>
  void Splice(const Get& get, ValueType each = {}) {
    AddAs("", get, std::move(each), "");
  }

  // The field `schema`, which a document starts with. `version` is "tracegraph/NAME/1".
  void Schema(std::string_view version) {
    AddAs(
        "schema", [version](const Row&) { return version; }, {ValueType::kText, {version}},
        "The kind of document, and its version.");
  }

  RecordType Take() && { return std::move(fields_); }

 private:
  RecordType fields_;
};

template <typename Row>
const std::shared_ptr<const RecordType>& RecordOf() {
  static const std::shared_ptr<const RecordType> kFields = [] {
    FieldList<Row> list;
    Declare(list);
    return std::make_shared<const RecordType>(std::move(list).Take());
  }();
  return kFields;
}

}  // namespace tracegraph
