#include <algorithm>
#include <vector>

#include "analyzer/base/format.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"

namespace tracegraph {
namespace {

constexpr size_t kDeepestIndent = 20;

// In tree order a name and its indent say as much as the path.
Json Indented(Json rows) {
  for (Json& row : rows) {
    row["path"] = std::string(2 * std::min(row["depth"].get<size_t>(), kDeepestIndent), ' ') +
                  row["name"].get<std::string>() + (row["inferred"].get<bool>() ? " *" : "");
  }
  return rows;
}

// The fields of a kind's own, which stand between `next_offset` and `rows`.
std::string ExtraLine(const Json& query) {
  std::string line;
  for (auto field = std::next(query.find("next_offset")); field.key() != "rows"; ++field) {
    if (field->is_null() || field->is_structured()) continue;
    line += fmt::format("{}{}: {}", line.empty() ? "" : ", ", Heading(field.key()), CellText(field.key(), *field));
  }
  return line;
}

}  // namespace

std::string QueryText(const Json& query, std::span<const std::string> columns) {
  std::vector<std::string> lines;
  if (query["simulated"].get<bool>()) lines.emplace_back(kSimulatedStamp);
  const auto total = query["total"].get<int64_t>();
  const auto first = query["update"].get<int64_t>();
  const auto count = query["update_count"].get<int64_t>();
  lines.push_back(fmt::format(
      "{} of {}: {}", CellText("", query["kind"]),
      count == 1 ? fmt::format("update {}", first) : fmt::format("updates {} to {}", first, first + count - 1),
      Counted(total, "row")));
  if (query["mode"] == "whole")
    lines.back() = fmt::format("{} of the whole run: {}", CellText("", query["kind"]), Counted(total, "row"));
  if (query["kind"] == "updates") lines.back() = Counted(total, "update");
  if (const std::string extra = ExtraLine(query); !extra.empty()) lines.push_back(extra);

  const Json& rows = query["rows"];
  const bool tree = query["kind"] == "tree" && query["sort"].is_null();
  if (query["kind"] == "findings") {
    for (const Json& finding : rows) {
      lines.emplace_back();
      std::ranges::move(FindingLines(finding), std::back_inserter(lines));
    }
  } else if (total > 0) {
    lines.emplace_back();
    std::ranges::move(TableLines(columns, tree ? Indented(rows) : rows, query["remainder"]), std::back_inserter(lines));
  }
  std::vector<std::string> notes;
  if (tree && std::ranges::any_of(rows, [](const Json& row) { return row["inferred"].get<bool>(); })) {
    notes.emplace_back("* on a helper thread, placed by inference");
  }
  if (!query["next_offset"].is_null())
    notes.push_back(fmt::format("more: add --offset {}", query["next_offset"].get<int64_t>()));
  for (const Json& gap : query["gaps"]) notes.push_back("gap: " + GapText(gap));
  return JoinLines(lines) + (notes.empty() ? "" : "\n" + JoinLines(notes));
}

}  // namespace tracegraph
