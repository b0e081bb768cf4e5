// Rows of a document as aligned text, in a person's units.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/results/document.h"

namespace tracegraph {

// The unit comes from the field's name. Unknown reads as "-", and text is made safe for a terminal.
std::string CellText(std::string_view field, const Json& value);

inline std::string Field(const Json& object, const char* name) { return CellText(name, object[name]); }

// The same for a field of `row`. A kernel's short name takes its functor along.
std::string RowCellText(const std::string& field, const Json& row);

// "total_ns" reads "total".
std::string Heading(std::string_view field);

// Each line is indented by two spaces. The first text column in `fields` goes last, where it can be long.
// `remainder`, unless null, becomes a last row.
std::vector<std::string> TableLines(std::span<const std::string> fields, const Json& rows, const Json& remainder);

// Breaks `text` at spaces. The first line starts with `lead`, and the others with as many spaces.
std::vector<std::string> Wrap(const std::string& lead, std::string_view text);

std::string JoinLines(const std::vector<std::string>& lines);

}  // namespace tracegraph
