#include "analyzer/results/compare/tag_keys.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <vector>

#include "schema/enum_names.h"

namespace tracegraph {

bool IsReservedTag(const std::string& key) {
  constexpr auto kReserved = schema::Names("branch", "build", "commit", "job", "label", "note", "revision", "run",
                                           "samples", "tokens", "torch", "variant", "version");
  return std::ranges::count(kReserved, key) > 0 || key.starts_with("git_") || key.starts_with("ci_");
}

bool WasTakenForARevision(const std::string& key) {
  constexpr auto kRevision = schema::Names("branch", "build", "commit", "git", "hash", "job", "label", "note", "pr",
                                           "ref", "rev", "revision", "run", "sha", "torch", "variant", "version");
  constexpr auto kQualifiers =
      schema::Names("ci", "code", "cuda", "cudnn", "date", "driver", "github", "gitlab", "head", "id", "name", "nccl",
                    "number", "python", "pytorch", "short", "tag", "time", "url");
  const std::vector<std::string> words =
      absl::StrSplit(absl::AsciiStrToLower(key), absl::ByAnyChar("_-. /"), absl::SkipEmpty());
  const auto is_revision = [&](const std::string& word) { return std::ranges::count(kRevision, word) > 0; };
  const auto is_known = [&](const std::string& word) {
    return is_revision(word) || std::ranges::count(kQualifiers, word) > 0;
  };
  return std::ranges::any_of(words, is_revision) && std::ranges::all_of(words, is_known);
}

}  // namespace tracegraph
