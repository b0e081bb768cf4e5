#include <spdlog/fmt/fmt.h>

#include "analyzer/base/format.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"
#include "analyzer/results/baseline/baseline_file.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

std::string_view NoteOn(const FactDifference& row) {
  if (row.kind == "syncs" && row.baseline < row.candidate) return "   <- new synchronisation";
  if (row.kind == "gradient" && row.baseline == ToValue(GradientState::kPresent)) return "   <- lost gradient";
  return "";
}

}  // namespace

std::string CheckText(const CheckResult& check) {
  Lines lines;
  if (check.simulated) lines.emplace_back(kSimulatedStamp);
  const std::string file = TextOf(check.baseline_file);
  const int64_t total = check.differences.total();
  if (check.updated) {
    lines.push_back(fmt::format("wrote {}: {} changed", file, Counted(total, "fact")));
  } else if (total == 0) {
    lines.push_back(fmt::format("passed: {} as in {}", Counted(check.checked, "fact"), file));
    if (check.tolerated != 0)
      lines.back() += fmt::format(", {} of them within a tolerance", FormatCount(check.tolerated));
  } else {
    lines.push_back(fmt::format("failed: {} from {}", Counted(total, "fact differs", "facts differ"), file));
  }
  for (const FactDifference& row : check.differences.rows) {
    for (const auto& [sign, value] : {std::pair("- ", &row.baseline), {"+ ", &row.candidate}}) {
      const auto* count = value->As<int64_t>();
      if (value->is_null() || (count != nullptr && *count == 0)) continue;
      lines.push_back(sign +
                      schema::Printable(FactLine(
                          row.kind, row.name, count != nullptr ? std::to_string(*count) : *value->As<std::string>())));
    }
    lines.back() += NoteOn(row);
  }
  if (check.differences.rest && !check.differences.rows.empty())
    lines.push_back(fmt::format("({} more; raise --limit)", FormatCount(check.differences.rest->rows)));
  if (!check.passed) lines.emplace_back("if this is meant, run it again with --update-baseline");
  return JoinLines(lines);
}

}  // namespace tracegraph
