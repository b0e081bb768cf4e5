#include "analyzer/base/value.h"

#include <utility>

#include "analyzer/base/format.h"

namespace tracegraph {

// NOLINTBEGIN(misc-no-recursion): values nest only as deep as the declarations that they come from.
Value::Value() = default;
Value::Value(bool flag) : held_(flag) {}
Value::Value(int64_t integer) : held_(integer) {}
Value::Value(double number) : held_(number) {}
Value::Value(std::string text) : held_(std::move(text)) {}
Value::Value(NamedValues record) : held_(std::move(record)) {}
Value::Value(Values list) : held_(std::move(list)) {}
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

// clang-tidy would report the recursion of a copy inside <variant>, where no comment can allow it.
#ifndef __clang_analyzer__
Value::Value(const Value& other) = default;
Value& Value::operator=(const Value& other) = default;
#endif

void Value::ShortenTexts(size_t width) {
  if (auto* text = As<std::string>()) {
    *text = Shorten(*text, width);
  } else if (auto* list = As<Values>()) {
    for (Value& item : *list) item.ShortenTexts(width);
  } else if (auto* record = As<NamedValues>()) {
    for (NamedValue& field : *record) field.value.ShortenTexts(width);
  }
}

bool Value::operator==(const Value& other) const { return held_ == other.held_; }

bool Value::operator<(const Value& other) const { return held_ < other.held_; }

bool NamedValue::operator==(const NamedValue& other) const { return name == other.name && value == other.value; }

bool NamedValue::operator<(const NamedValue& other) const {
  return name != other.name ? name < other.name : value < other.value;
}
// NOLINTEND(misc-no-recursion)

}  // namespace tracegraph
