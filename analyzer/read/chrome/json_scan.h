// Finds where one JSON value ends, so that a file of any size can be given to simdjson a value at a time, and repairs
// the invalid JSON that PyTorch is known to write.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tracegraph::chrome {

struct Scan {
  enum Result : uint8_t { kWhole, kUnfinished, kSuspect };
  Result result;
  size_t length = 0;
};

// Finds the end of the value that starts `text`. It is fast, and returns kSuspect at the first sign of a stray quote, a
// raw control character or a NaN.
Scan ScanValue(std::string_view text);

// Guesses the last boundary between two objects of an array: the position just after the `}` of the last `}, {"`, or 0
// if there is none. The pattern can also occur inside an event, so only parsing confirms the guess.
size_t LastSeam(std::string_view text);

// Writes the value that starts `text` as valid JSON: stray quotes, control characters and bad escapes are escaped,
// invalid UTF-8 is replaced, and NaN, infinities and missing values become null. Returns how much of `text` that was,
// or nothing if the value does not end within it.
std::optional<size_t> RepairValue(std::string_view text, std::string& repaired);

}  // namespace tracegraph::chrome
