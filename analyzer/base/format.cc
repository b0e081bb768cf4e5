#include "analyzer/base/format.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "schema/enum_names.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

constexpr size_t kQuotedWidth = 80;

bool StartsCharacter(char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80; }

std::string Scaled(int64_t amount, double step, std::span<const std::string_view> units) {
  auto value = static_cast<double>(amount);
  size_t unit = 0;
  for (; std::abs(value) >= 999.5 && unit + 1 < units.size(); ++unit) value /= step;
  int decimals = 0;
  if (unit > 0 && std::abs(value) < 99.95) decimals = std::abs(value) < 9.995 ? 2 : 1;
  return fmt::format("{:.{}f} {}", value, decimals, units[unit]);
}

// The byte offset of UTF-8 character number `count`.
size_t OffsetOf(std::string_view text, size_t count) {
  size_t offset = 0;
  for (size_t seen = 0; offset < text.size(); ++offset) {
    if (StartsCharacter(text[offset]) && seen++ == count) break;
  }
  return offset;
}

// Swapping two adjacent characters counts as one edit.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& least = edits[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      least =
          std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        least = std::min(least, edits[i - 2][j - 2] + 1);
    }
  }
  return edits.back().back();
}

}  // namespace

std::string FormatDuration(Nanos time) { return Scaled(time, 1000, schema::Names("ns", "us", "ms", "s")); }

std::string FormatBytes(int64_t bytes) { return Scaled(bytes, 1024, schema::Names("B", "KiB", "MiB", "GiB", "TiB")); }

std::string FormatCount(int64_t count) {
  std::string text = std::to_string(count);
  const size_t sign = count < 0 ? 1 : 0;
  for (size_t at = text.size(); at > 3 + sign;) text.insert(at -= 3, 1, ',');
  return text;
}

std::string FormatPercent(double part, double whole) {
  const double percent = whole > 0 ? 100 * part / whole : 0;
  const bool near_an_end = (percent != 0 && std::abs(percent) < 0.95) || (percent >= 99.5 && percent < 100);
  return fmt::format("{:.{}f}%", percent, near_an_end ? 1 : 0);
}

std::string Counted(int64_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", noun);
  return plural.empty() ? fmt::format("{} {}s", FormatCount(count), noun)
                        : fmt::format("{} {}", FormatCount(count), plural);
}

size_t CountCharacters(std::string_view text) {
  return static_cast<size_t>(std::ranges::count_if(text, StartsCharacter));
}

std::string Shorten(std::string_view text, size_t width) {
  const size_t length = CountCharacters(text);
  if (length <= width || width < 5) return std::string(text);
  const size_t head = (width - 3) / 2;
  return fmt::format("{}...{}", text.substr(0, OffsetOf(text, head)),
                     text.substr(OffsetOf(text, length - (width - 3 - head))));
}

std::string Quote(std::string_view text) { return '"' + schema::Printable(Shorten(text, kQuotedWidth)) + '"'; }

std::string DidYouMean(std::string_view typed, const std::vector<std::string>& known) {
  const auto distance = [typed](std::string_view word) {
    const bool shortened = typed.size() >= 4 && word.starts_with(typed);
    return shortened ? 1 : EditDistance(absl::AsciiStrToLower(std::string(typed.substr(0, 100))), word);
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest == known.end() || distance(*nearest) > std::clamp<size_t>(typed.size() / 3, 1, 3)) return "";
  return fmt::format(" (did you mean {}?)", Quote(*nearest));
}

std::string Lowered(std::string_view text) { return absl::AsciiStrToLower(std::string(text)); }

}  // namespace tracegraph
