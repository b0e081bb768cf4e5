// The JSON Schemas of the outputs and the stored formats, made from the declarations of their fields.
#pragma once

#include <string_view>
#include <vector>

#include "analyzer/base/fields.h"

namespace tracegraph {

// The extra fields of a record with a given `kind`.
struct KindFields {
  std::string_view kind;
  RecordType fields;
};

struct DocumentType {
  std::string_view name;  // As `tracegraph schema` takes it.
  std::string_view title;
  ValueType type;
  std::vector<KindFields> kinds;
};

// Sorted by name.
std::vector<DocumentType> DocumentTypes();

Value JsonSchemaOf(const DocumentType& document);

struct AllSchemas {
  NamedValues schemas;
};
void Declare(FieldList<AllSchemas>& f);

}  // namespace tracegraph
