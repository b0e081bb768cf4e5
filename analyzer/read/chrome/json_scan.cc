#include "analyzer/read/chrome/json_scan.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "analyzer/read/io/decimal.h"
#include "schema/text.h"

namespace tracegraph::chrome {
namespace {

constexpr std::string_view kSpace = " \t\r\n";
constexpr std::string_view kEndsScalar = " \t\r\n,:]}";
constexpr size_t kLongestKey = 200;

template <typename Predicate>
constexpr std::array<bool, 256> ByteSet(Predicate wanted) {
  std::array<bool, 256> set{};
  for (size_t byte = 0; byte < set.size(); ++byte) set[byte] = wanted(static_cast<char>(byte));
  return set;
}

constexpr auto kStopsInString =
    ByteSet([](char c) { return c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' '; });
constexpr auto kStopsOutside =
    ByteSet([](char c) { return std::string_view("\"{}[]NIia").find(c) != std::string_view::npos; });
constexpr auto kMayFollowString = ByteSet([](char c) { return kEndsScalar.find(c) != std::string_view::npos; });

size_t SkipTo(const std::array<bool, 256>& stops, std::string_view text, size_t at) {
  while (at < text.size() && !stops[static_cast<unsigned char>(text[at])]) ++at;
  return at;
}

std::string_view AfterSpace(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kSpace), text.size()));
}

// Whether a quote followed by `rest` ends a string. `within` is '{' for a member's value, ':' for its key, else '['.
bool EndsString(std::string_view rest, char within) {
  rest = AfterSpace(rest);
  if (rest.empty()) return true;
  if (within == ':') return rest[0] == ':';
  if (within != '{') return rest[0] == ',' || rest[0] == ']' || rest[0] == '}';
  const std::string_view next = AfterSpace(rest.substr(1));
  if (rest[0] == '}') return next.empty() || next[0] == ',' || next[0] == ']' || next[0] == '}';
  if (rest[0] != ',') return false;
  if (next.empty() || next[0] == '}') return true;
  const size_t close = next.substr(0, kLongestKey).find('"', 1);
  if (next[0] != '"' || close == std::string_view::npos) return next[0] == '"' && next.size() < kLongestKey;
  const std::string_view after_key = AfterSpace(next.substr(close + 1));
  return after_key.empty() || after_key[0] == ':';
}

std::optional<unsigned> CodeUnit(std::string_view text) {
  unsigned unit = 0;
  if (text.size() < 6 || !text.starts_with("\\u") ||
      std::from_chars(&text[2], &text[5] + 1, unit, 16).ptr != &text[5] + 1)
    return std::nullopt;
  return unit;
}

// The length of the valid escape that starts `text`, or 0.
size_t EscapeLength(std::string_view text) {
  if (text.size() > 1 && std::string_view("\"\\/bfnrt").find(text[1]) != std::string_view::npos) return 2;
  const std::optional<unsigned> unit = CodeUnit(text);
  if (!unit || (*unit & 0xF800U) != 0xD800) return unit ? 6 : 0;
  return *unit < 0xDC00 && (CodeUnit(text.substr(6)).value_or(0) & 0xFC00U) == 0xDC00 ? 12 : 0;
}

// `at` is just past the opening quote. Returns the place after the closing one.
std::optional<size_t> RepairString(std::string_view text, size_t at, char within, std::string& out) {
  out += '"';
  while (at < text.size()) {
    const std::string_view rest = text.substr(at);
    if (rest[0] == '"' && EndsString(rest.substr(1), within)) {
      out += '"';
      return at + 1;
    }
    size_t length = rest[0] == '\\' ? EscapeLength(rest) : 0;
    if (length > 0) {
      out += rest.substr(0, length);
    } else {
      length = std::max<size_t>(schema::Utf8Length(rest), 1);
      std::string quoted;
      schema::AppendJsonString(quoted, rest.substr(0, length));
      out.append(quoted, 1, quoted.size() - 2);
    }
    at += length;
  }
  return std::nullopt;
}

}  // namespace

Scan ScanValue(std::string_view text) {
  if (!text.empty() && std::string_view("{[\"").find(text[0]) == std::string_view::npos) {
    const size_t end = text.find_first_of(kEndsScalar, 1);
    return end != std::string_view::npos ? Scan{Scan::kWhole, end} : Scan{Scan::kUnfinished};
  }
  size_t depth = 0;
  for (size_t at = 0; (at = SkipTo(kStopsOutside, text, at)) < text.size();) {
    const char c = text[at++];
    if (c == '{' || c == '[') {
      ++depth;
    } else if (c == '}' || c == ']') {
      --depth;
    } else if (c == '"') {
      while ((at = SkipTo(kStopsInString, text, at)) < text.size() && text[at] == '\\') at += 2;
      if (at + 1 >= text.size()) break;
      if (text[at] != '"' || !kMayFollowString[static_cast<unsigned char>(text[at + 1])]) return {Scan::kSuspect};
      ++at;
    } else if (c != 'a' || text[at - 2] != 'f') {  // NaN, Infinity, inf or nan, and not false.
      return {Scan::kSuspect};
    }
    if (depth == 0) return {Scan::kWhole, at};
  }
  return {Scan::kUnfinished};
}

size_t LastSeam(std::string_view text) {
  for (size_t end = text.size(); end > 0 && (end = text.rfind('}', end - 1)) != std::string_view::npos;) {
    std::string_view rest = text.substr(end + 1);
    const auto follows = [&rest](char c) {
      rest = AfterSpace(rest);
      const bool found = rest.starts_with(c);
      rest.remove_prefix(found ? 1 : 0);
      return found;
    };
    if (follows(',') && follows('{') && follows('"')) return end + 1;
  }
  return 0;
}

std::optional<size_t> RepairValue(std::string_view text, std::string& repaired) {
  repaired.clear();
  std::string open;  // The brackets that are open.
  for (size_t at = 0; (at = text.find_first_not_of(kSpace, at)) != std::string_view::npos;) {
    const char c = text[at++];
    const char last = repaired.empty() ? '\0' : repaired.back();
    if (c == '"') {
      const char within = open.empty() ? '{' : open.back();
      const std::optional<size_t> end =
          RepairString(text, at, within == '{' && !open.empty() && last != ':' ? ':' : within, repaired);
      if (!end) break;
      at = *end;
    } else if (c == '{' || c == '[' || c == ':') {
      if (c != ':') open += c;
      repaired += c;
    } else if (c == ',' || c == '}' || c == ']') {
      if (last == ':') repaired += "null";
      if (last == ',') repaired.pop_back();
      if (c != ',' && !open.empty()) open.pop_back();
      repaired += c;
    } else {
      const size_t end = text.find_first_of(kEndsScalar, at);
      if (end == std::string_view::npos) break;
      const std::string_view word = text.substr(at - 1, end - at + 1);
      repaired += word == "true" || word == "false" || ParseDecimal(word, -1000) ? word : "null";
      at = end;
    }
    if (open.empty()) return at;
  }
  return std::nullopt;
}

}  // namespace tracegraph::chrome
