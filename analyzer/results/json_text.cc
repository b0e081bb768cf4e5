#include "analyzer/results/json_text.h"

#include <functional>
#include <nlohmann/json.hpp>

namespace tracegraph {
namespace {

using Json = nlohmann::ordered_json;

// NOLINTBEGIN(misc-no-recursion): values nest only as deep as the declarations that they come from.
Json JsonOf(const Value& value) {
  if (const auto* flag = value.As<bool>()) return *flag;
  if (const auto* integer = value.As<int64_t>()) return *integer;
  if (const auto* number = value.As<double>()) return *number;
  if (const auto* text = value.As<std::string>()) return *text;
  Json json;
  if (const auto* list = value.As<Values>()) {
    json = Json::array();
    for (const Value& item : *list) json.push_back(JsonOf(item));
  } else if (const auto* record = value.As<NamedValues>()) {
    json = Json::object();
    json.get_ref<Json::object_t&>().reserve(record->size());
    for (const NamedValue& field : *record) json[field.name] = JsonOf(field.value);
  }
  return json;
}

std::string Compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

using OnOneLine = std::function<bool(const Json&, size_t level)>;

void AppendIndented(std::string& out, const Json& json, size_t level, const OnOneLine& on_one_line) {
  if (!json.is_structured() || json.empty() || on_one_line(json, level)) {
    out += Compact(json);
    return;
  }
  out += json.is_array() ? '[' : '{';
  for (const auto& [key, item] : json.items()) {
    out += '\n' + std::string(2 * (level + 1), ' ');
    if (json.is_object()) out += Compact(key) + ": ";
    AppendIndented(out, item, level + 1, on_one_line);
    out += ',';
  }
  out.back() = '\n';
  out += std::string(2 * level, ' ') + (json.is_array() ? ']' : '}');
}
// NOLINTEND(misc-no-recursion)

std::string IndentedJson(const Value& value, const OnOneLine& on_one_line) {
  std::string out;
  AppendIndented(out, JsonOf(value), 0, on_one_line);
  return out + '\n';
}

}  // namespace

std::string CompactJson(const Value& value) { return Compact(JsonOf(value)); }

std::string ToJsonText(const Value& document) {
  return IndentedJson(document, [](const Json&, size_t level) { return level == 2; });
}

std::string SchemaJsonText(const Value& schema) {
  return IndentedJson(schema, [](const Json& json, size_t) {
    if (json.is_array()) return json.front().is_string();
    return json.contains("type") && !json["type"].is_object() &&
           Compact(json).find("\"properties\":") == std::string::npos;
  });
}

std::optional<std::string> ParseJsonString(std::string_view quoted) {
  const Json text = Json::parse(quoted, nullptr, /*allow_exceptions=*/false);
  return text.is_string() ? std::optional(text.get<std::string>()) : std::nullopt;
}

}  // namespace tracegraph
