#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"

namespace tracegraph {

std::string GainText(const Json& finding) {
  if (!finding["gain_ns"].is_null()) return CellText("gain_ns", finding["gain_ns"]);
  return finding["category"] == "speed" ? "unknown" : CellText("", finding["category"]);
}

std::string BasisText(const Json& finding) {
  std::string text;
  if (!finding["assumes"].is_null()) {
    text = "The gain assumes that " + CellText("", finding["assumes"]);
    if (!finding["ceiling_ns"].is_null()) text += "; the ceiling is " + CellText("ceiling_ns", finding["ceiling_ns"]);
    text += ".";
  }
  std::string limits;
  for (const Json& kind : finding["limited_by"])
    limits += (limits.empty() ? "" : ", ") + Heading(kind.get<std::string>());
  return limits.empty() ? text : text + (text.empty() ? "" : " ") + "Evidence is partial for: " + limits + ".";
}

std::vector<std::string> FindingLines(const Json& finding) {
  std::vector<std::string> lines = Wrap(fmt::format("  {:>7}  ", GainText(finding)), CellText("", finding["message"]));
  const std::string indent(11, ' ');
  if (!finding["path"].is_null()) lines.push_back(indent + "in " + Shorten(CellText("", finding["path"]), 106));
  std::ranges::move(Wrap(indent, CellText("", finding["advice"]) + ". " + BasisText(finding)),
                    std::back_inserter(lines));
  lines.push_back(indent + CellText("", finding["id"]) + "; more: " + CellText("", finding["query"]));
  return lines;
}

}  // namespace tracegraph
