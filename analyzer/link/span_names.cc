#include "analyzer/link/span_names.h"

#include <absl/strings/ascii.h>

#include <ranges>

#include "schema/range_names.h"

namespace tracegraph {
namespace {

constexpr size_t kShortestAddress = 4;  // In hex digits. A shorter number is a flag or a mask, and is kept.

void DropAddresses(std::string& name) {
  for (size_t at = name.find("0x"); at != std::string::npos; at = name.find("0x", at)) {
    const size_t end = std::min(name.find_first_not_of("0123456789abcdefABCDEF", at + 2), name.size());
    if (end - at - 2 < kShortestAddress || (at > 0 && absl::ascii_isalnum(name[at - 1]))) {
      at = end;
      continue;
    }
    const std::string_view before = std::string_view(name).substr(0, at);
    if (before.ends_with(" at ")) {
      at -= 4;
    } else if (before.ends_with('@') || before.ends_with(' ') || before.ends_with('_')) {
      at -= 1;
    }
    name.erase(at, end - at);
  }
}

}  // namespace

void SpanNames::EnterStep(SpanId marker) {
  if (!prefixes_.empty()) cache_.clear();
  prefixes_.clear();
  std::vector<std::string_view> chain;
  for (SpanId id = marker; id; id = trace_.spans[id].parent) {
    chain.push_back(schema::SplitOperatorText(trace_.names[trace_.spans[id].name]).name);
  }
  for (const std::string_view written : std::views::reverse(chain)) {
    std::string shown(schema::StripCounter(WithoutCounters(written)));
    if (shown != written) prefixes_.emplace_back(written, std::move(shown));
  }
  if (!prefixes_.empty()) cache_.clear();
}

NameId SpanNames::Of(const Span& span) {
  NameId& cached = cache_[{span.domain, span.name}];
  if (cached) return cached;
  std::string name = WithoutCounters(schema::SplitOperatorText(trace_.names[span.name]).name);
  DropAddresses(name);
  if (name.empty()) name = "(unnamed)";
  return cached = paths_.Intern(schema::WithDomain(trace_.names[span.domain], name));
}

std::string SpanNames::WithoutCounters(std::string_view name) const {
  const std::pair<std::string_view, std::string>* longest = nullptr;
  for (const auto& prefix : prefixes_) {
    const size_t length = prefix.first.size();
    if (!name.starts_with(prefix.first) || (name.size() > length && absl::ascii_isdigit(name[length]))) continue;
    if (longest == nullptr || length >= longest->first.size()) longest = &prefix;
  }
  return longest != nullptr ? longest->second + std::string(name.substr(longest->first.size())) : std::string(name);
}

}  // namespace tracegraph
