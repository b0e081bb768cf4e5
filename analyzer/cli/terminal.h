// What only a terminal gets: colour, and a line of progress. Files and pipes get neither.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

namespace tracegraph::cli {

enum class Style : uint8_t { kBold, kAlarm };

// `text` with its first line in that style, if it goes to a terminal and NO_COLOR is not set.
std::string Styled(std::string text, Style style, int descriptor);

// After a second of work, shows `stage` on standard error until EndProgress. With a `total`, also shows the returned
// counter as a percentage of it. The counter lives as long as the process.
std::atomic<int64_t>& ShowProgress(std::string stage, int64_t total = 0);

// Wipes the line. Call it before anything else is printed, and before a program is started.
void EndProgress();

}  // namespace tracegraph::cli
