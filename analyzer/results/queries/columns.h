// A query's rows as a flat table, for CSV, SQL and pandas. Each field is one column.
#pragma once

#include <string>

#include "analyzer/base/fields.h"

namespace tracegraph {

// `map` is a record whose members vary from row to row.
enum class ColumnType : uint8_t { kBoolean, kInteger, kNumber, kText, kList, kRecord, kMap };
constexpr auto EnumNames(ColumnType /*tag*/) {
  return schema::Names("boolean", "integer", "number", "text", "list", "record", "map");
}

ColumnType ColumnTypeOf(const ValueType& type);

// A text as valid UTF-8, and anything else as JSON.
std::string CellText(const Value& value);

}  // namespace tracegraph
