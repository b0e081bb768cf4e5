// Splits the lines of Nsight Systems' reports into cells, and reads numbers however a locale or a spreadsheet wrote
// them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracegraph::nsight {

using Cells = std::vector<std::string>;

// As RFC 4180 has it. Nothing if a quote is out of place.
std::optional<Cells> SplitQuoted(std::string_view row, char delimiter);

// nsys does not double the quotes inside a quoted cell. This finds the reading that gives exactly `count` cells.
std::optional<Cells> SplitUndoubled(std::string_view row, char delimiter, size_t count);

// In the column format, a rule of dashes under the header shows where each column starts, in characters.
std::vector<size_t> ColumnStarts(std::string_view rule);
Cells SplitColumns(std::string_view row, const std::vector<size_t>& starts);

std::string_view Trim(std::string_view text);

// The cell times 10^`shift`. With a `shift` of 0 the column holds whole numbers, so "1.234" and "1,234" are grouped
// thousands; otherwise nsys always writes a fraction, and a lone mark is the decimal one.
std::optional<int64_t> ParseNumber(std::string_view cell, int shift);

}  // namespace tracegraph::nsight
