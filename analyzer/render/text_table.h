// Rows of a document as aligned text, in a person's units.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/evidence/document.h"

namespace tracegraph {

// The unit comes from the field's name. Unknown reads as "-", and text is made safe for a terminal.
std::string CellText(std::string_view field, const Json& value);

// "total_ns" reads "total".
std::string Heading(std::string_view field);

// Each line is indented by two spaces. The first text column in `fields` goes last, where it can be long.
// `remainder`, unless null, becomes a last row.
std::vector<std::string> TableLines(std::span<const std::string> fields, const Json& rows, const Json& remainder);

std::string JoinLines(const std::vector<std::string>& lines);

}  // namespace tracegraph
