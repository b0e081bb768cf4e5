#include "analyzer/render/text_table.h"

#include <algorithm>

#include "analyzer/base/format.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

constexpr size_t kLineWidth = 120;
constexpr size_t kNarrowestLabel = 40;
constexpr size_t kWidestCell = 48;

bool IsLabel(const std::string& field) {
  return field == "path" || field == "name" || field == "short_name" || field == "key" || field == "label" ||
         field == "message" || field == "reason";
}

}  // namespace

std::string CellText(std::string_view field, const Json& value) {
  if (value.is_null()) return "-";
  if (value.is_string()) return schema::Printable(value.get_ref<const std::string&>());
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "";
  if (value.is_number_float())
    return fmt::format("{:.3g}{}", value.get<double>(), field.ends_with("percent") ? "%" : "");
  if (!value.is_number()) return schema::Printable(value.dump(-1, ' ', false, Json::error_handler_t::replace));
  const auto number = value.get<int64_t>();
  if (field.ends_with("_ns")) return (number > 0 && field.ends_with("delta_ns") ? "+" : "") + FormatDuration(number);
  if (field.ends_with("bytes")) return FormatBytes(number);
  if (field == "bytes_per_second") return FormatBytes(number) + "/s";
  return field == "tid" || field == "stream" ? std::to_string(number) : FormatCount(number);
}

std::string RowCellText(const std::string& field, const Json& row) {
  const std::string text = CellText(field, row.value(field, Json()));
  return field == "short_name" && !row["functor"].is_null() ? text + "<" + CellText("", row["functor"]) + ">" : text;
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

std::vector<std::string> TableLines(std::span<const std::string> fields, const Json& rows, const Json& remainder) {
  const auto label = std::ranges::find_if(fields, IsLabel);
  std::vector<std::string> lines(1 + rows.size() + (remainder.is_null() ? 0 : 1));
  const auto cells_of = [&](const std::string& field) {
    std::vector<std::string> cells = {Heading(field)};
    for (const Json& row : rows) cells.push_back(RowCellText(field, row));
    if (!remainder.is_null()) cells.push_back(remainder.contains(field) ? CellText(field, remainder[field]) : "");
    return cells;
  };

  for (auto field = fields.begin(); field != fields.end(); ++field) {
    if (field == label) continue;
    std::vector<std::string> cells = cells_of(*field);
    size_t width = 0;
    for (std::string& cell : cells) width = std::max(width, CountCharacters(cell = Shorten(cell, kWidestCell)));
    const bool text =
        std::ranges::any_of(rows, [&field](const Json& row) { return row.value(*field, Json()).is_string(); });
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(width - CountCharacters(cells[i]), ' ');
      lines[i] += "  " + (text ? cells[i] + padding : padding + cells[i]);
    }
  }

  const size_t room = std::max(kLineWidth - std::min(kLineWidth, CountCharacters(lines.front()) + 2), kNarrowestLabel);
  std::vector<std::string> labels = label != fields.end() ? cells_of(*label) : std::vector<std::string>(lines.size());
  if (!remainder.is_null()) labels.back() = fmt::format("({} more)", FormatCount(remainder["rows"].get<int64_t>()));
  for (size_t i = 0; i < lines.size(); ++i) {
    lines[i] += "  " + Shorten(labels[i], room);
    lines[i].erase(lines[i].find_last_not_of(' ') + 1);
  }
  return lines;
}

std::vector<std::string> Wrap(const std::string& lead, std::string_view text) {
  const size_t indent = CountCharacters(lead);
  std::vector<std::string> lines = {lead};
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

std::string JoinLines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  return text;
}

}  // namespace tracegraph
