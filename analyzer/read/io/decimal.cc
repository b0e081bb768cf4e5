#include "analyzer/read/io/decimal.h"

#include <algorithm>

#include "schema/options.h"

namespace tracegraph {

std::optional<int64_t> ParseAnyDecimal(std::string_view text, int shift) {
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
