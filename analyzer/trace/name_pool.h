// The texts of a trace, each stored once. Views stay valid while the pool lives, also if it moves.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <string>
#include <string_view>

#include "analyzer/base/ids.h"

namespace tracegraph {

using NameId = Id<struct Name>;

class NamePool {
 public:
  NamePool() = default;
  NamePool(NamePool&&) noexcept = default;
  NamePool& operator=(NamePool&&) noexcept = default;

  NameId Intern(std::string_view text) {
    if (const auto found = by_text_.find(text); found != by_text_.end()) return found->second;
    const NameId id = Declare();
    Define(id, text);
    by_text_.emplace(texts_[id], id);
    return id;
  }

  // For formats that number their own names, and may use one before giving its text. Two such ids can have equal
  // texts, so group by text, not by id.
  NameId Declare() { return texts_.Add({}); }
  void Define(NameId id, std::string_view text) { texts_[id] = storage_.emplace_back(text); }

  // A null id reads as an empty string.
  std::string_view operator[](NameId id) const { return id ? texts_[id] : std::string_view(); }
  size_t size() const { return texts_.size(); }

 private:
  std::deque<std::string> storage_;
  Column<Name, std::string_view> texts_;
  absl::flat_hash_map<std::string_view, NameId, std::hash<std::string_view>, std::equal_to<>> by_text_;
};

}  // namespace tracegraph
