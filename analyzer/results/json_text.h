// Values as JSON text. Invalid UTF-8 becomes U+FFFD.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analyzer/base/value.h"

namespace tracegraph {

// On one line.
std::string CompactJson(const Value& value);

// Two levels are indented, and what is deeper stays on one line: a row a line, for people and for grep.
std::string ToJsonText(const Value& document);

// Indented to any depth, with a line for each field. For JSON Schemas.
std::string SchemaJsonText(const Value& schema);

// Parses a JSON string, given with its quotes. Nullopt if `quoted` is not one.
std::optional<std::string> ParseJsonString(std::string_view quoted);

}  // namespace tracegraph
