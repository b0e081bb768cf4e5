// A value whose type is known only at run time: a cell of a table, or a result on its way into JSON.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace tracegraph {

class Value;
struct NamedValue;
using Values = std::vector<Value>;
using NamedValues = std::vector<NamedValue>;  // In JSON, a repeated name replaces the earlier value.

class Value {
 public:
  Value();  // Null, which stands for unknown.
  explicit Value(bool flag);
  explicit Value(int64_t integer);
  explicit Value(double number);
  explicit Value(std::string text);
  explicit Value(NamedValues record);
  explicit Value(Values list);
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  bool is_null() const { return held_.index() == 0; }

  // Null unless it holds a `T`.
  template <typename T>
  const T* As() const {
    return std::get_if<T>(&held_);
  }
  template <typename T>
  T* As() {
    return std::get_if<T>(&held_);
  }

  // Shortens every string value, at any depth, to `width` characters. Field names stay whole.
  void ShortenTexts(size_t width);

  bool operator==(const Value& other) const;
  bool operator<(const Value& other) const;

 private:
  std::variant<std::monostate, bool, int64_t, double, NamedValues, Values, std::string> held_;
};

struct NamedValue {
  bool operator==(const NamedValue& other) const;
  bool operator<(const NamedValue& other) const;

  std::string name;
  Value value;
};

}  // namespace tracegraph
