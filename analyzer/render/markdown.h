// Pieces of Markdown in which users' text stays text.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "analyzer/results/document.h"

namespace tracegraph::markdown {

// On one line, with everything escaped that could start markup, a link or a mention.
std::string Text(std::string_view text);

// A code span, which any backticks in `text` cannot end.
std::string Code(std::string_view text);

// `remainder`, unless null, becomes a last row.
std::string Table(std::span<const std::string> fields, const Json& rows, const Json& remainder);

}  // namespace tracegraph::markdown
