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

std::string Table(std::span<const std::string> fields, const Json& rows, const Json& remainder) {
  std::string head;
  std::string rule;
  std::vector<std::string> lines(rows.size() + (remainder.is_null() ? 0 : 1));
  for (const std::string& field : fields) {
    const bool text =
        std::ranges::any_of(rows, [&field](const Json& row) { return row.value(field, Json()).is_string(); });
    head += "| " + Heading(field) + " ";
    rule += text ? "|---" : "|--:";
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::string cell = RowCellText(field, rows[i]);
      lines[i] += "| " + Text(field == "reason" ? cell : Shorten(cell, kWidestName)) + " ";
    }
    if (remainder.is_null()) continue;
    std::string cell = remainder.contains(field) ? CellText(field, remainder[field]) : "";
    if (&field == &fields.back()) cell = fmt::format("({} more)", FormatCount(remainder["rows"].get<int64_t>()));
    lines.back() += "| " + cell + " ";
  }
  std::string table = head + "|\n" + rule + "|\n";
  for (const std::string& line : lines) table += line + "|\n";
  return table;
}

}  // namespace tracegraph::markdown
