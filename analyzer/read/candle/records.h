// A candle-graph file, parsed and not yet checked. Records refer to each other in any order, so all are kept.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/read/io/input.h"
#include "analyzer/trace/faults.h"

namespace tracegraph::candle {

// Nested fields are flattened: "tags.lr", "shape.0". A null field is absent.
struct Record {
  using Value = std::variant<int64_t, double, bool, std::string>;

  bool Has(const std::string& key) const { return fields.contains(key); }
  template <typename T>
  std::optional<T> Get(const std::string& key) const {
    const auto found = fields.find(key);
    const T* value = found != fields.end() ? std::get_if<T>(&found->second) : nullptr;
    return value != nullptr ? std::optional(*value) : std::nullopt;
  }
  std::string Text(const std::string& key) const { return Get<std::string>(key).value_or(""); }
  int64_t Number(const std::string& key) const { return Get<int64_t>(key).value_or(0); }
  std::optional<double> Real(const std::string& key) const {
    return Get<int64_t>(key) ? static_cast<double>(Number(key)) : Get<double>(key);
  }

  // The keys "KEY.0", "KEY.1", ... of an array's items, up to the first that has no value (or no `member`, if given).
  std::vector<std::string> Items(const std::string& key, const std::string& member = "") const;

  int64_t line = 0;
  std::map<std::string, Value> fields;
};

struct File {
  const std::vector<Record>& operator[](const std::string& kind) const;
  void Fail(std::string_view code, const Record& record, std::string message) {
    faults.Add(code, record.line, std::move(message));
  }

  int version = 0;
  Record meta;
  std::map<std::string, std::vector<Record>> by_kind;  // Only records that have what their kind requires.
  int64_t last_line = 0;
  int64_t unknown_records = 0;
  Faults faults;
};

absl::StatusOr<File> ParseFile(Input& input);

}  // namespace tracegraph::candle
