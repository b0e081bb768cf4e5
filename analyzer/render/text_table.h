// Values and tables as aligned text, in a person's units.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/results/queries/table.h"

namespace tracegraph {

using Lines = std::vector<std::string>;
using ColumnNames = std::vector<std::string_view>;

// Unknown reads as "-", and text is made safe for a terminal.
std::string CellText(const Value& value, Unit unit);

template <typename T>
std::string TextOf(const T& value, Unit unit = kNoUnit) {
  return CellText(ToValue(value), unit);
}

// A column heading: "total_ns" becomes "total".
std::string Heading(std::string_view field);

// A column's heading, its cells, and its sum over the remainder if the page has one. A kernel's short name is shown
// with its functor.
struct ColumnText {
  ColumnText(const Page& page, std::string_view name);

  Lines cells;
  bool is_text = false;  // Text is aligned left, and numbers right.
};

// "(12 more)"
std::string MoreText(const Remainder& rest);

// Each line is indented by two spaces. The first text column goes last, where it can be long. A remainder becomes a
// last row.
Lines TableLines(const Page& page, const ColumnNames& columns);

// Breaks `text` at spaces. The first line starts with `lead`, and the others with as many spaces.
Lines Wrap(const std::string& lead, std::string_view text);

std::string JoinLines(const Lines& lines);

}  // namespace tracegraph
