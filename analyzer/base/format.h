// Figures and names as a person reads them, for messages and for text output.
#pragma once

#include <spdlog/fmt/fmt.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/base/interval.h"

namespace tracegraph {

// Three significant digits: "812 ns", "4.80 us", "154 ms", "11.8 s".
std::string FormatDuration(Nanos time);
std::string FormatBytes(int64_t bytes);
std::string FormatCount(int64_t count);  // For example "13,916".
std::string FormatPercent(double part, double whole);

// "1 kernel", "2 kernels". Pass `plural` where adding an s is wrong.
std::string Counted(int64_t count, std::string_view noun, std::string_view plural = {});

// At most `width` characters, with the middle left out.
std::string Shorten(std::string_view text, size_t width);
size_t CountCharacters(std::string_view text);

inline bool Holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
std::string Lowered(std::string_view text);

// A user's name inside a message: quoted, of bounded length, and safe on a terminal.
std::string Quote(std::string_view text);

// ` (did you mean "summary"?)` if one of `known` is close to `typed`, and otherwise empty.
std::string DidYouMean(std::string_view typed, const std::vector<std::string>& known);

}  // namespace tracegraph
