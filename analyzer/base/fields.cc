#include "analyzer/base/fields.h"

#include <algorithm>
#include <iterator>

namespace tracegraph {

ValueType ValueType::ListOf(ValueType item) {
  return {.forms = kList, .item = std::make_shared<const ValueType>(std::move(item))};
}

ValueType ValueType::MapOf(ValueType item) {
  return {.forms = kRecord, .item = std::make_shared<const ValueType>(std::move(item))};
}

ValueType ValueType::Of(RecordType fields) {
  return {.forms = kRecord, .fields = std::make_shared<const RecordType>(std::move(fields))};
}

NamedValues ValuesOfRecord(const RecordType& fields, const void* row) {
  NamedValues record;
  record.reserve(fields.size());
  for (const FieldSpec& field : fields) {
    Value value = field.get(row);
    if (field.name.empty()) {
      std::ranges::move(*value.As<NamedValues>(), std::back_inserter(record));
    } else if (!value.is_null() || (field.traits & kMayLack) == 0) {
      record.push_back({std::string(field.name), std::move(value)});
    }
  }
  return record;
}

}  // namespace tracegraph
