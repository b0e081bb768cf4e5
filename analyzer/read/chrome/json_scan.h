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

// Quick, and gives up at the first sign of a stray quote, a raw control character or a NaN.
Scan ScanValue(std::string_view text);

// Where an array's objects seem to part for the last time: the place after the first of `}, {"`, or 0. Only parsing
// what comes before shows that they do.
size_t LastSeam(std::string_view text);

// Writes the value that starts `text` as valid JSON: stray quotes, control characters and bad escapes are escaped,
// invalid UTF-8 is replaced, and NaN, infinities and missing values become null. Returns how much of `text` that was,
// or nothing if the value does not end within it.
std::optional<size_t> RepairValue(std::string_view text, std::string& repaired);

}  // namespace tracegraph::chrome
