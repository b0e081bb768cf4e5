// Takes credentials out of command lines and tags, which dumps and reports carry to other people.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tracegraph::schema {

inline constexpr std::string_view kRedacted = "REDACTED";

// Replaces the value in `--hf-token X`, `API_KEY=X`, `"password": "X"` and `user:X@` of a URL, and any token that has
// the prefix of a well-known service. A word may itself hold a command line, as after `sh -c`.
std::vector<std::string> Redacted(std::vector<std::string> words);
std::map<std::string, std::string> Redacted(std::map<std::string, std::string> tags);

}  // namespace tracegraph::schema
