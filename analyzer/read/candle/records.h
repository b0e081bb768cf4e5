// A candle-graph file, parsed and not yet checked. Records refer to each other in any order, so all are kept.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "analyzer/base/error.h"
#include "analyzer/read/io/input.h"
#include "analyzer/trace/faults.h"

namespace tracegraph::candle {

// Nested fields are flattened: "tags.lr", "shape.0". A null field is absent. Its File holds the fields and their text.
struct Record {
  using Value = std::variant<int64_t, double, bool, std::string_view>;
  using Field = std::pair<std::string_view, Value>;

  // A record with more fields than this has them sorted by key.
  static constexpr size_t kFewFields = 16;

  const Value* Find(std::string_view key) const {
    const auto first =
        fields.size() <= kFewFields ? fields.begin() : std::ranges::lower_bound(fields, key, {}, &Field::first);
    for (const Field& field :
         std::span(first, fields.end()).first(std::min<size_t>(fields.end() - first, kFewFields))) {
      // Keys are a few letters long, so a loop is faster than a call to memcmp.
      if (field.first.size() == key.size() && std::ranges::mismatch(field.first, key).in1 == field.first.end())
        return &field.second;
    }
    return nullptr;
  }
  bool Has(std::string_view key) const { return Find(key) != nullptr; }
  template <typename T>
  std::optional<T> Get(std::string_view key) const {
    using Stored = std::conditional_t<std::is_same_v<T, std::string>, std::string_view, T>;
    const Stored* value = std::get_if<Stored>(Find(key));
    return value != nullptr ? std::optional<T>(*value) : std::nullopt;
  }
  std::string_view View(std::string_view key) const { return Get<std::string_view>(key).value_or(""); }
  std::string Text(std::string_view key) const { return std::string(View(key)); }
  int64_t Number(std::string_view key) const { return Get<int64_t>(key).value_or(0); }
  std::optional<double> Real(std::string_view key) const {
    return Get<int64_t>(key) ? static_cast<double>(Number(key)) : Get<double>(key);
  }

  // The keys "KEY.0", "KEY.1", ... of an array's items, up to the first that has no value (or no `member`, if given).
  std::vector<std::string> Items(const std::string& key, const std::string& member = "") const;

  int64_t line = 0;
  std::span<const Field> fields;
};

struct File {
  const std::vector<Record>& operator[](std::string_view kind) const;
  void Fail(std::string_view code, const Record& record, std::string message) {
    faults.Add(code, record.line, std::move(message));
  }

  std::unique_ptr<std::pmr::monotonic_buffer_resource> memory = std::make_unique<std::pmr::monotonic_buffer_resource>();
  int version = 0;
  Record meta;
  std::map<std::string_view, std::vector<Record>> by_kind;  // Only records that have what their kind requires.
  int64_t last_line = 0;
  int64_t unknown_records = 0;
  Faults faults;
};

absl::StatusOr<File> ParseFile(Input& input);

}  // namespace tracegraph::candle
