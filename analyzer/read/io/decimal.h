// Decimal text straight to an integer. A double would lose the nanoseconds of an epoch time in microseconds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tracegraph {

// The fast path for the usual form: only digits, at most `shift` of them after the point. kNotPlain for any other form,
// or if the result might overflow. GCC returns an optional through memory, which would cost as much as the parsing.
inline constexpr int64_t kNotPlain = -1;
inline int64_t PlainDecimal(std::string_view text, int shift) {
  constexpr int kMostDigits = 19;
  if (shift < 0 || text.empty() || text.size() > kMostDigits + 1) return kNotPlain;
  uint64_t value = 0;
  size_t whole = text.size();
  for (size_t i = 0; i < text.size(); ++i) {
    if (const auto digit = static_cast<uint8_t>(text[i] - '0'); digit < 10) {
      value = (value * 10) + digit;
    } else if (text[i] == '.' && i > 0 && whole == text.size()) {
      whole = i;
    } else {
      return kNotPlain;
    }
  }
  int missing = shift - static_cast<int>(text.size() - std::min(whole + 1, text.size()));
  if (missing < 0 || static_cast<int>(whole) + shift > kMostDigits) return kNotPlain;
  for (; missing > 0; --missing) value *= 10;
  return value <= INT64_MAX ? static_cast<int64_t>(value) : kNotPlain;
}

// ParseDecimal without the fast path.
std::optional<int64_t> ParseAnyDecimal(std::string_view text, int shift);

// The number times 10^`shift`, rounded to the nearest. Takes a sign, a fraction and an exponent. Nothing if the text is
// no number, or the result does not fit.
[[gnu::always_inline]] inline std::optional<int64_t> ParseDecimal(std::string_view text, int shift) {
  const int64_t plain = PlainDecimal(text, shift);
  return plain != kNotPlain ? plain : ParseAnyDecimal(text, shift);
}

}  // namespace tracegraph
