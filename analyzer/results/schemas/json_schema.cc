#include "analyzer/results/schemas/json_schema.h"

#include <algorithm>
#include <array>

#include "analyzer/results/baseline/check.h"
#include "analyzer/results/digest.h"
#include "analyzer/results/queries/queries.h"
#include "analyzer/results/schemas/dump_type.h"
#include "analyzer/results/small_results.h"
#include "analyzer/results/summary.h"
#include "analyzer/results/whatif.h"

namespace tracegraph {
namespace {

Value FormsOf(const ValueType& type) {
  constexpr auto kForms = std::to_array<std::pair<ValueType::Form, std::string_view>>({{ValueType::kFlag, "boolean"},
                                                                                       {ValueType::kInteger, "integer"},
                                                                                       {ValueType::kNumber, "number"},
                                                                                       {ValueType::kText, "string"},
                                                                                       {ValueType::kList, "array"},
                                                                                       {ValueType::kRecord, "object"},
                                                                                       {ValueType::kNull, "null"}});
  Values names;
  for (const auto& [form, name] : kForms) {
    if ((type.forms & form) != 0) names.push_back(ToValue(name));
  }
  return names.size() == 1 ? names.front() : Value(names);
}

Value OneKeyword(std::string name, Value value) { return Value(NamedValues{{std::move(name), std::move(value)}}); }

// NOLINTBEGIN(misc-no-recursion): types nest only as deep as they are declared.
NamedValues KeywordsOf(const ValueType& type);
NamedValues SchemaOf(const DocumentType& document);

NamedValues KeywordsOf(const FieldSpec& field) {
  NamedValues keywords = KeywordsOf(field.type);
  if (field.name == "schema") keywords.back() = {"const", ToValue(field.type.words.front())};
  const auto after_type = keywords.insert(keywords.begin() + 1, {"description", ToValue(field.meaning)});
  if (field.unit != kNoUnit) keywords.insert(after_type, {"unit", ToValue(field.unit)});
  return keywords;
}

// A document that may be null, inside another, keeps its own schema whole.
NamedValues KeywordsOfNested(const ValueType& type) {
  const NamedValues whole = SchemaOf({.title = "Another document", .type = ValueType::Of(*type.fields)});
  return {{"oneOf", Value(Values{Value(KeywordsOf(ValueType{ValueType::kNull})), Value(whole)})}};
}

NamedValues KeywordsOf(const ValueType& type) {
  if ((type.forms & ValueType::kNull) != 0 && type.fields && type.fields->front().name == "schema")
    return KeywordsOfNested(type);
  NamedValues keywords = {{"type", FormsOf(type)}};
  if (!type.words.empty()) keywords.push_back({"examples", ToValue(type.words)});
  if (type.length > 0)
    keywords.insert(keywords.end(), {{"minItems", ToValue(type.length)}, {"maxItems", ToValue(type.length)}});
  const ValueType* others = type.item.get();
  if (type.fields) {
    std::vector<std::string_view> required;
    NamedValues properties;
    for (const FieldSpec& field : *type.fields) {
      if (field.name.empty()) {
        if (field.type.forms != 0) others = &field.type;
        continue;
      }
      if ((field.traits & (kMayLack | kAdded)) == 0) required.push_back(field.name);
      properties.push_back({std::string(field.name), Value(KeywordsOf(field))});
    }
    keywords.insert(keywords.end(), {{"required", ToValue(required)}, {"properties", Value(properties)}});
  }
  if (others != nullptr)
    keywords.push_back(
        {(type.forms & ValueType::kList) != 0 ? "items" : "additionalProperties", Value(KeywordsOf(*others))});
  return keywords;
}

NamedValues SchemaOf(const DocumentType& document) {
  NamedValues schema = {
      {"title", ToValue(document.title)},
      {"description", ToValue("Later releases may add fields, and words beyond those under `examples`.")}};
  std::ranges::move(KeywordsOf(document.type), std::back_inserter(schema));
  Values cases;
  for (const auto& [kind, fields] : document.kinds) {
    const NamedValues condition = {{"properties", OneKeyword("kind", OneKeyword("const", ToValue(kind)))},
                                   {"required", ToValue(std::array{"kind"})}};
    cases.emplace_back(NamedValues{{"if", Value(condition)}, {"then", Value(KeywordsOf(ValueType::Of(fields)))}});
  }
  if (!cases.empty()) schema.push_back({"allOf", Value(cases)});
  return schema;
}
// NOLINTEND(misc-no-recursion)

std::vector<KindFields> QueryKindFields() {
  std::vector<KindFields> kinds;
  for (const QueryKind& kind : QueryKinds()) {
    RecordType fields = *kind.extra;
    fields.push_back({{"rows"}, kind.what, ValueType::ListOf(ValueType::Of(*kind.row))});
    kinds.push_back({kind.name, std::move(fields)});
  }
  return kinds;
}

}  // namespace

std::vector<DocumentType> DocumentTypes() {
  return {{"bundle", "A bundle's bundle.json", TypeOf<BundleInfo>()},
          {"check", "The output of `check`", TypeOf<CheckResult>()},
          {"compare", "The output of `compare` and `ab`", TypeOf<Comparison>()},
          {"digest", "One line of a digest: one rank", DigestType()},
          {"doctor", "The output of `doctor`", TypeOf<DoctorResult>()},
          DumpType(),
          {"error", "An error, in JSON mode", TypeOf<ErrorResult>()},
          {"query", "The output of `query`", TypeOf<QueryResult>(), QueryKindFields()},
          {"report", "The output of `report`", TypeOf<Report>()},
          {"schemas", "The output of `schema --format json`", TypeOf<AllSchemas>()},
          {"summary", "The output of `summary`", TypeOf<Summary>()},
          {"verify", "The output of `verify`", TypeOf<VerifyResult>()},
          {"whatif", "The output of `whatif`", TypeOf<Forecast>()}};
}

Value JsonSchemaOf(const DocumentType& document) {
  NamedValues schema = SchemaOf(document);
  schema.insert(schema.begin(), {"$schema", ToValue("https://json-schema.org/draft/2020-12/schema")});
  return Value(std::move(schema));
}

void Declare(FieldList<AllSchemas>& f) {
  f.Schema("tracegraph/schemas/1");
  f.Add("schemas", &AllSchemas::schemas, "Every JSON Schema, by its name.");
}

}  // namespace tracegraph
