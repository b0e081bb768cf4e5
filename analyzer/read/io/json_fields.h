// The fields of a parsed JSON object, for small inputs that anyone may write. A field of the wrong type reads as
// absent.
#pragma once

#include <simdjson.h>

#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/trace/model.h"

namespace tracegraph {

class Fields {
 public:
  using Element = simdjson::dom::element;

  explicit Fields(simdjson::dom::object object) : object_(object) {}

  template <typename T>
  std::optional<T> Get(std::string_view key) const {
    T value{};
    return object_[key].get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
  }

  std::string Text(std::string_view key) const { return std::string(Get<std::string_view>(key).value_or("")); }
  bool Flag(std::string_view key) const { return Get<bool>(key).value_or(false); }

  std::optional<int64_t> Count(std::string_view key) const {
    const std::optional<int64_t> count = Get<int64_t>(key);
    return count && *count >= 0 && *count < kLargestTime ? count : std::nullopt;
  }

  // JSON has no NaN or infinity, so any string stands for a non-finite value and reads as NaN.
  std::optional<double> Real(std::string_view key) const {
    return Get<std::string_view>(key) ? std::optional<double>(NAN) : Get<double>(key);
  }

  std::vector<Element> List(std::string_view key) const {
    std::vector<Element> items;
    if (const auto array = Get<simdjson::dom::array>(key)) {
      for (const Element item : *array) items.push_back(item);
    }
    return items;
  }

  // A size that is not known reads as -1.
  Shape Sizes(std::string_view key) const {
    Shape shape;
    for (const Element item : List(key)) {
      if (item.get(shape.emplace_back()) != simdjson::SUCCESS) shape.back() = -1;
    }
    return shape;
  }

  // An integer, or hexadecimal text for one that may pass 2^53.
  static std::optional<uint64_t> IdOf(Element element) {
    uint64_t id = 0;
    std::string_view text;
    if (element.get(id) == simdjson::SUCCESS) return id;
    if (element.get(text) != simdjson::SUCCESS || !text.starts_with("0x")) return std::nullopt;
    return std::from_chars(text.begin() + 2, text.end(), id, 16).ec == std::errc() ? std::optional(id) : std::nullopt;
  }
  std::optional<uint64_t> Id(std::string_view key) const {
    const std::optional<Element> element = Get<Element>(key);
    return element ? IdOf(*element) : std::nullopt;
  }

 private:
  simdjson::dom::object object_;
};

}  // namespace tracegraph
