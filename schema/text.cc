#include "schema/text.h"

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace tracegraph::schema {
namespace {

void AppendHex(std::string& out, std::string_view prefix, unsigned char byte) {
  constexpr std::string_view kHex = "0123456789abcdef";
  out += prefix;
  out += kHex[byte >> 4U];
  out += kHex[byte & 15U];
}

bool IsPlainJson(unsigned char c) { return c >= 0x20 && c < 0x80 && c != '"' && c != '\\'; }

}  // namespace

size_t Utf8Length(std::string_view text) {
  const auto byte = [text](size_t i) { return static_cast<unsigned char>(text[i]); };
  if (text.empty()) return 0;
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t length = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
  if (text.size() < length) return 0;
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xC0U) != 0x80) return 0;
  }
  const bool overlong = (lead == 0xE0 && byte(1) < 0xA0) || (lead == 0xF0 && byte(1) < 0x90);
  const bool not_a_character = (lead == 0xED && byte(1) > 0x9F) || (lead == 0xF4 && byte(1) > 0x8F);
  return overlong || not_a_character ? 0 : length;
}

void AppendUtf8(std::string& out, char32_t code_point) {
  const auto put = [&out](char32_t bits) { out += static_cast<char>(bits); };
  if (code_point > 0x10FFFF || (code_point >= 0xD800 && code_point <= 0xDFFF)) {
    out += kReplacementCharacter;
  } else if (code_point < 0x80) {
    put(code_point);
  } else {
    const unsigned tail = 1U + (code_point >= 0x800 ? 1U : 0U) + (code_point >= 0x10000 ? 1U : 0U);
    put((0xFF80U >> tail) | (code_point >> (6 * tail)));
    for (unsigned i = tail; i-- > 0;) put(0x80U | ((code_point >> (6 * i)) & 0x3FU));
  }
}

void AppendJsonString(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const auto plain = static_cast<size_t>(std::ranges::find_if_not(text, IsPlainJson) - text.begin());
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const size_t length = Utf8Length(text);
    if (length != 1) {
      out += length == 0 ? kReplacementCharacter : text.substr(0, length);
    } else if (text[0] == '"' || text[0] == '\\') {
      out += '\\';
      out += text[0];
    } else {
      AppendHex(out, "\\u00", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  out += '"';
}

std::string Printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const size_t length = Utf8Length(text);
    const auto lead = static_cast<unsigned char>(text[0]);
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    const bool c1_control = length == 2 && lead == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0;
    if (length == 0 || lead < 0x20 || lead == 0x7F || c1_control) {
      for (const char c : character) AppendHex(out, "\\x", static_cast<unsigned char>(c));
    } else {
      out += character;
    }
    text.remove_prefix(character.size());
  }
  return out;
}

std::string ShellQuote(std::string_view word) {
  constexpr std::string_view kSafe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%";
  if (!word.empty() && word.find_first_not_of(kSafe) == std::string_view::npos) return std::string(word);
  bool is_utf8 = true;
  for (std::string_view rest = word; is_utf8 && !rest.empty(); rest.remove_prefix(Utf8Length(rest)))
    is_utf8 = Utf8Length(rest) > 0;
  if (!is_utf8) {  // Such bytes cannot be printed or put in JSON, and only this form of quotes has escapes.
    std::string escaped;
    for (const char c : word) escaped += c == '\'' || c == '\\' ? std::string{'\\', c} : std::string{c};
    return "$'" + Printable(escaped) + "'";
  }
  std::string out = "'";
  for (const char c : word) out += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
  return out + "'";
}

std::string ShellJoin(std::span<const std::string> words) {
  std::string out;
  for (const std::string& word : words) {
    if (!out.empty()) out += ' ';
    out += ShellQuote(word);
  }
  return out;
}

}  // namespace tracegraph::schema
