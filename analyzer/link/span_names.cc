#include "analyzer/link/span_names.h"

#include <absl/strings/ascii.h>

#include <ranges>

#include "analyzer/link/counters.h"
#include "schema/range_names.h"
#include "schema/step_work.h"

namespace tracegraph {
namespace {

// "execute_#_context_#(sq#sk#)_generation_#(sq#sk#)" gives "execute_context_generation".
std::string WordsOf(std::string_view pattern) {
  std::string words;
  int depth = 0;
  for (const char c : pattern) {
    depth += c == '(' ? 1 : 0;
    if (depth == 0 && c == '#' && words.ends_with('_')) {
      words.pop_back();
    } else if (depth == 0) {
      words += c;
    }
    depth -= c == ')' && depth > 0 ? 1 : 0;
  }
  return words;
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
  std::string name = PlainSpanName(WithoutCounters(schema::SplitOperatorText(trace_.names[span.name]).name));
  if (naming_ == Naming::kAcrossSteps) {
    const std::string_view text = trace_.names[span.name];
    const auto plain = index_.names_without_counters().find(span.name);
    const std::string& marker = index_.list().marker;
    if (marker.find('#') != std::string::npos && schema::RangeMatches(marker, "", text)) {
      name = schema::IsServingStep(text) ? WordsOf(marker) : marker;
    } else if (plain != index_.names_without_counters().end() && name == PlainSpanName(text)) {
      name = plain->second;
    }
  }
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
