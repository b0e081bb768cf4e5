// Small helpers over simdjson's On-Demand API, shared by the JSON readers. None throws.
#pragma once

#include <simdjson.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "analyzer/read/io/input.h"

namespace tracegraph::json {

using Parser = simdjson::ondemand::parser;
using Value = simdjson::ondemand::value;
using Object = simdjson::ondemand::object;
using Type = simdjson::ondemand::json_type;

static_assert(Input::kPadding >= simdjson::SIMDJSON_PADDING);

// A value of another type is left unread, and gives nullopt.
template <typename T>
std::optional<T> As(Value& value) {
  T result{};
  if (value.get(result) != simdjson::SUCCESS) return std::nullopt;
  return result;
}

inline std::optional<std::string> AsString(Value& value) {
  const std::optional<std::string_view> text = As<std::string_view>(value);
  return text ? std::optional<std::string>(*text) : std::nullopt;
}

inline Type TypeOf(Value& value) {
  Type type = Type::null;
  return value.type().get(type) == simdjson::SUCCESS ? type : Type::null;
}

inline bool IsSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
inline bool IsBlank(std::string_view text) { return std::ranges::all_of(text, IsSpace); }

// A scalar as it is written. Does not consume it.
inline std::string_view Token(Value& value) {
  std::string_view token = value.raw_json_token();
  while (!token.empty() && IsSpace(token.back())) token.remove_suffix(1);
  return token;
}

// An object key without unescaping, which is faster and is enough for fixed field names. It ends at its closing quote.
class RawKey {
 public:
  explicit RawKey(const char* start) : start_(start) {}

  const char* start() const { return start_; }

  operator std::string_view() const {  // NOLINT(google-explicit-constructor)
    size_t length = 0;
    while (start_[length] != '"') length += start_[length] == '\\' ? 2 : 1;
    return {start_, length};
  }

 private:
  const char* start_;
};

// Calls `visit(key, value)` for each member. `visit` returns false to report a bad member.
template <typename Visit>
bool ForEachRawMember(Object& object, Visit visit) {
  for (auto member : object) {
    if (member.error() != simdjson::SUCCESS) return false;
    simdjson::ondemand::field& field = member.value_unsafe();
    if (!visit(RawKey(field.key().raw()), field.value())) return false;
  }
  return true;
}

// Like ForEachRawMember, but unescapes the keys, for objects whose keys are the user's text.
template <typename Visit>
bool ForEachMember(Value& value, Visit visit) {
  Object object;
  if (value.get(object) != simdjson::SUCCESS) return false;
  for (auto member : object) {
    simdjson::ondemand::field field;
    std::string_view key;
    if (std::move(member).get(field) != simdjson::SUCCESS || field.unescaped_key().get(key) != simdjson::SUCCESS)
      return false;
    if (!visit(key, field.value())) return false;
  }
  return true;
}

template <typename Visit>
bool ForEachElement(Value& value, Visit visit) {
  simdjson::ondemand::array array;
  if (value.get(array) != simdjson::SUCCESS) return false;
  for (auto element : array) {
    Value item;
    if (std::move(element).get(item) != simdjson::SUCCESS || !visit(item)) return false;
  }
  return true;
}

// Calls `read(object)` on `text`, which must be one object and lie in an Input's window or be padded like one.
template <typename Read>
bool WithObject(Parser& parser, std::string_view text, Read read) {
  simdjson::ondemand::document document;
  Object object;
  const char* rest = nullptr;
  return parser.iterate(text.data(), text.size(), text.size() + Input::kPadding).get(document) == simdjson::SUCCESS &&
         document.get_object().get(object) == simdjson::SUCCESS && read(object) &&
         document.current_location().get(rest) != simdjson::SUCCESS;  // Anything after the object is an error.
}

template <typename Visit>
bool ParseObject(Parser& parser, std::string_view text, Visit visit) {
  return WithObject(parser, text, [&visit](Object& object) { return ForEachRawMember(object, visit); });
}

}  // namespace tracegraph::json
