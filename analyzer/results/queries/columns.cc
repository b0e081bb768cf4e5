#include "analyzer/results/queries/columns.h"

#include "analyzer/results/json_text.h"
#include "schema/text.h"

namespace tracegraph {

ColumnType ColumnTypeOf(const ValueType& type) {
  switch (type.forms & ~unsigned{ValueType::kNull}) {
    case ValueType::kFlag:
      return ColumnType::kBoolean;
    case ValueType::kInteger:
      return ColumnType::kInteger;
    case ValueType::kNumber:
      return ColumnType::kNumber;
    case ValueType::kText:
      return ColumnType::kText;
    case ValueType::kList:
      return ColumnType::kList;
    default:
      return type.fields ? ColumnType::kRecord : ColumnType::kMap;
  }
}

std::string CellText(const Value& value) {
  const auto* text = value.As<std::string>();
  if (text == nullptr) return CompactJson(value);
  std::string valid;
  for (std::string_view rest = *text; !rest.empty();) {
    const size_t length = schema::Utf8Length(rest);
    valid += length > 0 ? rest.substr(0, length) : schema::kReplacementCharacter;
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return valid;
}

}  // namespace tracegraph
