#include "analyzer/base/format.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"
#include "analyzer/results/baseline/baseline_file.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

std::string_view Remark(const Json& row) {
  if (row["kind"] == "syncs" && row["candidate"] > row["baseline"]) return "   <- new synchronisation";
  if (row["kind"] == "gradient" && row["baseline"] == "present") return "   <- lost gradient";
  return "";
}

}  // namespace

std::string CheckText(const Json& check) {
  std::vector<std::string> lines;
  if (check["simulated"].get<bool>()) lines.emplace_back(kSimulatedStamp);
  const std::string file = CellText("", check["baseline_file"]);
  const auto total = check["total"].get<int64_t>();
  if (check["updated"].get<bool>()) {
    lines.push_back(fmt::format("wrote {}: {} changed", file, Counted(total, "fact")));
  } else if (total == 0) {
    lines.push_back(fmt::format("passed: {} as in {}", Counted(check["checked"], "fact"), file));
    if (check["tolerated"] != 0)
      lines.back() += fmt::format(", {} of them within a tolerance", CellText("", check["tolerated"]));
  } else {
    lines.push_back(fmt::format("failed: {} from {}", Counted(total, "fact differs", "facts differ"), file));
  }
  for (const Json& row : check["differences"]) {
    for (const auto& [sign, side] : {std::pair("- ", "baseline"), {"+ ", "candidate"}}) {
      const Json& value = row[side];
      if (value.is_null() || value == 0) continue;
      lines.push_back(sign + schema::Printable(FactLine(row["kind"], row["name"],
                                                        value.is_string() ? value.get<std::string>() : value.dump())));
    }
    lines.back() += Remark(row);
  }
  if (const int64_t more = total - std::ssize(check["differences"]); more > 0 && more < total)
    lines.push_back(fmt::format("({} more; raise --limit)", FormatCount(more)));
  if (!check["passed"].get<bool>()) lines.emplace_back("if this is meant, run it again with --update-baseline");
  return JoinLines(lines);
}

}  // namespace tracegraph
