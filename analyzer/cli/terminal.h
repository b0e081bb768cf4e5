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

// Once work has taken a second, standard error shows what it is, until EndProgress. With a `total`, it also shows how
// much of that the counter has reached. The counter lives as long as the process.
std::atomic<int64_t>& ShowProgress(std::string stage, int64_t total = 0);

// Wipes the line. Call it before anything else is printed, and before a program is started.
void EndProgress();

}  // namespace tracegraph::cli
