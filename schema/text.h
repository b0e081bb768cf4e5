// Keeps users' text as text wherever it is written: in JSON, on a terminal, in a suggested command.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace tracegraph::schema {

inline constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

// The length of the valid UTF-8 character that starts `text`, or 0 if there is none.
size_t Utf8Length(std::string_view text);

void AppendUtf8(std::string& out, char32_t code_point);

// Appends `text` in quotes. Each byte that is not UTF-8 becomes U+FFFD.
void AppendJsonString(std::string& out, std::string_view text);

// Spells out control characters and invalid bytes, so that a terminal shows them instead of obeying them.
std::string Printable(std::string_view text);

std::string ShellQuote(std::string_view word);
std::string ShellJoin(std::span<const std::string> words);

}  // namespace tracegraph::schema
