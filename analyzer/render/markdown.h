// Builds Markdown in which text from users cannot become markup.
#pragma once

#include <string>
#include <string_view>

#include "analyzer/render/text_table.h"

namespace tracegraph::markdown {

// On one line, with everything escaped that could start markup, a link or a mention.
std::string Text(std::string_view text);

// A code span, which any backticks in `text` cannot end.
std::string Code(std::string_view text);

// The page's remainder becomes a last row.
std::string Table(const Page& page, const ColumnNames& columns);

}  // namespace tracegraph::markdown
