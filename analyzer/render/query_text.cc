#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/render/summary_text.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"

namespace tracegraph {
namespace {

constexpr int64_t kDeepestIndent = 20;

// Shows each path as an indented name, which is enough in tree order. Returns whether any row is marked as inferred.
bool IndentTree(Page& page) {
  bool marked = false;
  for (size_t row = 0; row < page.rows.size(); ++row) {
    const bool inferred = *page.Cell(row, "inferred").As<bool>();
    const auto depth = static_cast<size_t>(std::min(*page.Cell(row, "depth").As<int64_t>(), kDeepestIndent));
    page.rows[row][page.ColumnNamed("path")] =
        Value(std::string(2 * depth, ' ') + *page.Cell(row, "name").As<std::string>() + (inferred ? " *" : ""));
    marked |= inferred;
  }
  return marked;
}

std::string ExtraLine(const Page& extra) {
  std::string line;
  for (size_t i = 0; i < extra.columns.size(); ++i) {
    const Value& value = extra.rows.front()[i];
    if (value.is_null() || value.As<Values>() != nullptr) continue;
    line += fmt::format("{}{}: {}", line.empty() ? "" : ", ", Heading(extra.columns[i].name),
                        CellText(value, extra.columns[i].unit));
  }
  return line;
}

std::string TitleLine(const QueryResult& query) {
  const auto total = static_cast<int64_t>(query.total);
  if (query.kind == "updates") return Counted(total, "step");
  return fmt::format("{} of {}: {}", query.kind,
                     query.mode == schema::Mode::kWhole ? "the whole run" : StepsText(query.steps),
                     Counted(total, "row"));
}

}  // namespace

std::string QueryText(const QueryResult& query) {
  Lines lines = {TitleLine(query)};
  if (query.simulated) lines.emplace(lines.begin(), kSimulatedStamp);
  if (const std::string extra = ExtraLine(query.extra); !extra.empty()) lines.push_back(extra);

  Lines notes;
  if (query.kind == "findings") {
    for (const FindingRow& finding : query.findings) {
      lines.emplace_back();
      std::ranges::move(FindingLines(finding), std::back_inserter(lines));
    }
  } else if (query.total > 0) {
    Page page = query.page;
    if (query.kind == "tree" && page.sort.empty() && IndentTree(page))
      notes.emplace_back("* on a helper thread, placed by inference");
    lines.emplace_back();
    std::ranges::move(TableLines(page, query.shown_columns), std::back_inserter(lines));
  }
  if (query.next_offset) notes.push_back(fmt::format("more: add --offset {}", *query.next_offset));
  for (const Gap& gap : query.gaps) notes.push_back("gap: " + GapText(gap));
  return JoinLines(lines) + (notes.empty() ? "" : "\n" + JoinLines(notes));
}

}  // namespace tracegraph
