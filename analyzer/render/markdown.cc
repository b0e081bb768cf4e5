#include "analyzer/render/markdown.h"

#include <algorithm>
#include <cctype>

#include "analyzer/base/format.h"
#include "analyzer/render/text_table.h"
#include "schema/text.h"

namespace tracegraph::markdown {
namespace {

constexpr size_t kWidestName = 100;

bool IsWord(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

}  // namespace

std::string Text(std::string_view text) {
  const std::string line = schema::Printable(text);
  std::string out;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    const std::string_view rest = std::string_view(line).substr(i);
    if (c == '<' || c == '>' || c == '&') {
      out += c == '&' ? "&amp;" : (c == '<' ? "&lt;" : "&gt;");
      continue;
    }
    const bool inside_word = i > 0 && IsWord(line[i - 1]) && rest.size() > 1 && IsWord(rest[1]);
    const bool links = rest.starts_with("://") || (c == '.' && std::string_view(out).ends_with("www"));
    if (links || (c == '_' ? !inside_word : std::string_view("\\`*[]|~#$@").find(c) != std::string_view::npos))
      out += '\\';
    out += c;
    if (c == '@') out += "&#8203;";  // A forge makes a mention even of an escaped one.
  }
  return out;
}

std::string Code(std::string_view text) {
  const std::string line = schema::Printable(text);
  std::string fence = "`";
  while (line.find(fence) != std::string::npos) fence += '`';
  const char* space = fence.size() > 1 || line.empty() ? " " : "";
  return fence + space + line + space + fence;
}

std::string Table(const Page& page, const ColumnNames& columns) {
  std::string head;
  std::string rule;
  Lines lines(page.rows.size() + (page.rest ? 1 : 0));
  for (const std::string_view& name : columns) {
    const auto [cells, is_text] = ColumnText(page, name);
    head += "| " + cells.front() + " ";
    rule += is_text ? "|---" : "|--:";
    for (size_t i = 0; i < page.rows.size(); ++i)
      lines[i] += "| " + Text(name == "reason" ? cells[i + 1] : Shorten(cells[i + 1], kWidestName)) + " ";
    if (page.rest) lines.back() += "| " + (&name == &columns.back() ? MoreText(*page.rest) : cells.back()) + " ";
  }
  std::string table = head + "|\n" + rule + "|\n";
  for (const std::string& line : lines) table += line + "|\n";
  return table;
}

}  // namespace tracegraph::markdown
