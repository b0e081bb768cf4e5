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

// Views of the row that was split.
using Cells = std::vector<std::string_view>;

// Splits a row into `cells` by the quoting rules of RFC 4180. False if a quote is out of place. The text of a cell with
// doubled quotes is kept in `unquoted`.
bool SplitQuoted(std::string_view row, char delimiter, Cells& cells, std::string& unquoted);

// nsys does not double the quotes inside a quoted cell. Finds the split of such a row that gives exactly `count` cells.
std::optional<Cells> SplitUndoubled(std::string_view row, char delimiter, size_t count);

// In the column format, a rule of dashes under the header shows where each column starts, in characters.
std::vector<size_t> ColumnStarts(std::string_view rule);
Cells SplitColumns(std::string_view row, const std::vector<size_t>& starts);

std::string_view Trim(std::string_view text);

// The cell's number times 10^`shift`. With a `shift` of 0 the column holds integers, so "1.234" and "1,234" have
// thousands separators. Otherwise nsys always writes a fraction, so a single "." or "," is the decimal point.
std::optional<int64_t> ParseNumber(std::string_view cell, int shift);

}  // namespace tracegraph::nsight
