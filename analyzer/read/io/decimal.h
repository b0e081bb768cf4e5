// Decimal text straight to an integer. A double would lose the nanoseconds of an epoch time in microseconds.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tracegraph {

// The number times 10^`shift`, rounded to the nearest. Takes a sign, a fraction and an exponent. Nothing if the text is
// no number, or the result does not fit.
std::optional<int64_t> ParseDecimal(std::string_view text, int shift);

// The fast path for the usual form: only digits, at most `shift` of them after the point. Nullopt for any other form,
// or if the result might overflow.
std::optional<int64_t> PlainDecimal(std::string_view text, int shift);

}  // namespace tracegraph
