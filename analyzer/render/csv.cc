#include "analyzer/render/csv.h"

#include <absl/strings/str_replace.h>

#include "analyzer/results/queries/columns.h"

namespace tracegraph {
namespace {

// Spreadsheets skip leading white space before they look for a formula.
bool LooksLikeFormula(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  return text.starts_with('\t') || text.starts_with('\r') ||
         (first != std::string_view::npos && Holds("=+-@", text.substr(first, 1)));
}

std::string CsvCell(const Value& value) {
  if (value.is_null()) return "";
  std::string text = CellText(value);
  if (value.As<std::string>() != nullptr && LooksLikeFormula(text)) text.insert(0, "'");
  // Some spreadsheets also split at a semicolon or a tab.
  if (!text.empty() && text.find_first_of(",\"\r\n;\t") == std::string::npos) return text;
  return "\"" + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + "\"";
}

}  // namespace

void WriteCsv(const Page& page, std::ostream& out) {
  for (size_t i = 0; i < page.columns.size(); ++i) out << (i > 0 ? "," : "") << page.columns[i].name;
  out << '\n';
  for (const Values& row : page.rows) {
    for (size_t i = 0; i < row.size(); ++i) out << (i > 0 ? "," : "") << CsvCell(row[i]);
    out << '\n';
  }
}

}  // namespace tracegraph
