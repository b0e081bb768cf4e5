#include "analyzer/read/io/decimal.h"

#include <algorithm>

#include "schema/options.h"

namespace tracegraph {

std::optional<int64_t> PlainDecimal(std::string_view text, int shift) {
  constexpr int kMostDigits = 19;
  if (shift < 0 || text.empty() || text.size() > kMostDigits + 1) return std::nullopt;
  uint64_t value = 0;
  size_t whole = text.size();
  for (size_t i = 0; i < text.size(); ++i) {
    if (const auto digit = static_cast<uint8_t>(text[i] - '0'); digit < 10) {
      value = (value * 10) + digit;
    } else if (text[i] == '.' && i > 0 && whole == text.size()) {
      whole = i;
    } else {
      return std::nullopt;
    }
  }
  int missing = shift - static_cast<int>(text.size() - std::min(whole + 1, text.size()));
  if (missing < 0 || static_cast<int>(whole) + shift > kMostDigits) return std::nullopt;
  for (; missing > 0; --missing) value *= 10;
  return value <= INT64_MAX ? std::optional(static_cast<int64_t>(value)) : std::nullopt;
}

std::optional<int64_t> ParseDecimal(std::string_view text, int shift) {
  if (const std::optional<int64_t> plain = PlainDecimal(text, shift)) return plain;
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  size_t digits = 0;
  std::optional<size_t> point;
  size_t end = 0;
  for (; end < text.size(); ++end) {
    if (text[end] >= '0' && text[end] <= '9') {
      ++digits;
    } else if (text[end] == '.' && !point) {
      point = digits;
    } else {
      break;
    }
  }
  std::optional<int64_t> exponent = 0;
  if (end < text.size()) {
    if (text[end] != 'e' && text[end] != 'E') return std::nullopt;
    exponent = schema::ParseInteger(text.substr(end + (text.substr(end + 1).starts_with('+') ? 2 : 1)));
  }
  if (digits == 0 || !exponent) return std::nullopt;

  // The number of digits before the decimal point, after `shift` and the exponent are applied.
  int64_t whole = static_cast<int64_t>(point.value_or(digits)) + shift + std::clamp<int64_t>(*exponent, -400, 400);
  int64_t value = 0;
  bool overflow = false;
  const auto append = [&](int digit) {
    overflow |= __builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, digit, &value);
  };
  for (const char c : text.substr(0, end)) {
    if (c == '.') continue;
    if (whole <= 0) {
      if (whole == 0 && c >= '5') overflow |= __builtin_add_overflow(value, 1, &value);
      break;
    }
    append(c - '0');
    --whole;
  }
  for (; whole > 0; --whole) append(0);
  if (overflow) return std::nullopt;
  return negative ? -value : value;
}

}  // namespace tracegraph
