// The text file that `check` compares a run with. docs/comparing.md gives its format.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/base/error.h"

namespace tracegraph {

// By kind and name. A value is a whole number or a few words.
using Facts = std::map<std::pair<std::string, std::string>, std::string>;

struct Tolerance {
  std::string kind;  // "*" for all.
  double amount = 0;
  bool percent = false;
  std::optional<std::string> name;
};

struct BaselineFile {
  static absl::StatusOr<BaselineFile> Parse(std::string_view text);
  std::string Text() const;

  // An ignore pattern covers a name and everything below it, and "*" matches any text.
  bool Ignores(const std::string& kind, const std::string& name) const;
  bool Tolerates(const std::string& kind, const std::string& name, int64_t was, int64_t is) const;

  Facts facts;
  std::vector<std::string> ignored;
  std::vector<Tolerance> tolerances;
  std::vector<std::string> own_lines;  // The user's settings and comments, as written.
};

// Whether this kind of fact is a number. A count that is absent from the file is 0.
bool IsCountKind(std::string_view kind);

std::string FactLine(const std::string& kind, const std::string& name, const std::string& value);

}  // namespace tracegraph
