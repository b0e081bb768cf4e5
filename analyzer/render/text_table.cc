#include "analyzer/render/text_table.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/results/json_text.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

constexpr size_t kLineWidth = 120;
constexpr size_t kNarrowestLabel = 40;
constexpr size_t kWidestCell = 48;

bool IsLabel(std::string_view field) {
  return field == "path" || field == "name" || field == "short_name" || field == "key" || field == "label" ||
         field == "message" || field == "reason";
}

}  // namespace

std::string CellText(const Value& value, Unit unit) {
  if (value.is_null()) return "-";
  if (const auto* text = value.As<std::string>()) return schema::Printable(*text);
  if (const auto* flag = value.As<bool>()) return *flag ? "yes" : "";
  if (const auto* real = value.As<double>()) return fmt::format("{:.3g}{}", *real, unit == kPercent ? "%" : "");
  const auto* number = value.As<int64_t>();
  if (number == nullptr) return schema::Printable(CompactJson(value));
  if (unit == kNs || unit == kNsChange) return (*number > 0 && unit == kNsChange ? "+" : "") + FormatDuration(*number);
  if (unit == kBytes || unit == kBytesPerSecond) return FormatBytes(*number) + (unit == kBytes ? "" : "/s");
  return FormatCount(*number);
}

std::string Heading(std::string_view field) {
  if (field == "bytes_per_second") return "rate";
  if (field == "kernel_ns") return "kernel time";
  if (field == "short_name") return "kernel";
  if (field.ends_with("_ns")) field.remove_suffix(3);
  if (field.ends_with("_bytes")) field.remove_suffix(6);
  if (field.ends_with("_percent")) field.remove_suffix(8);
  std::string heading(field);
  std::ranges::replace(heading, '_', ' ');
  return heading;
}

ColumnText::ColumnText(const Page& page, std::string_view name) : cells{Heading(name)} {
  const size_t column = page.ColumnNamed(name);
  const Unit unit = page.columns[column].unit;
  for (size_t row = 0; row < page.rows.size(); ++row) {
    const Value& value = page.rows[row][column];
    is_text |= value.As<std::string>() != nullptr;
    cells.push_back(CellText(value, unit));
    if (name == "short_name" && !page.Cell(row, "functor").is_null())
      cells.back() += "<" + TextOf(page.Cell(row, "functor")) + ">";
  }
  if (!page.rest) return;
  const Value* sum = page.rest->SumOf(name);
  cells.push_back(sum != nullptr ? CellText(*sum, unit) : "");
}

std::string MoreText(const Remainder& rest) { return fmt::format("({} more)", FormatCount(rest.rows)); }

Lines TableLines(const Page& page, const ColumnNames& columns) {
  const auto label = std::ranges::find_if(columns, IsLabel);
  Lines lines(1 + page.rows.size() + (page.rest ? 1 : 0));
  for (auto name = columns.begin(); name != columns.end(); ++name) {
    if (name == label) continue;
    auto [cells, is_text] = ColumnText(page, *name);
    size_t width = 0;
    for (std::string& cell : cells) {
      cell = Shorten(cell, kWidestCell);
      width = std::max(width, CountCharacters(cell));
    }
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(width - CountCharacters(cells[i]), ' ');
      lines[i] += "  " + (is_text ? cells[i] + padding : padding + cells[i]);
    }
  }
  const size_t room = std::max(kLineWidth - std::min(kLineWidth, CountCharacters(lines.front()) + 2), kNarrowestLabel);
  Lines labels = label != columns.end() ? ColumnText(page, *label).cells : Lines(lines.size());
  if (page.rest) labels.back() = MoreText(*page.rest);
  for (size_t i = 0; i < lines.size(); ++i) {
    lines[i] += "  " + Shorten(labels[i], room);
    lines[i].erase(lines[i].find_last_not_of(' ') + 1);
  }
  return lines;
}

Lines Wrap(const std::string& lead, std::string_view text) {
  const size_t indent = CountCharacters(lead);
  Lines lines = {lead};
  for (bool fresh = true; !text.empty(); fresh = false) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (!fresh && CountCharacters(lines.back()) + 1 + CountCharacters(word) > kLineWidth) {
      lines.emplace_back(indent, ' ');
    } else if (!fresh) {
      lines.back() += ' ';
    }
    lines.back() += word;
  }
  return lines;
}

std::string JoinLines(const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  return text;
}

}  // namespace tracegraph
