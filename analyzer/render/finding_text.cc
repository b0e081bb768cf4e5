#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"

namespace tracegraph {

std::string GainText(const FindingRow& finding) {
  if (finding.gain_ns) return FormatDuration(*finding.gain_ns);
  return finding.category == Category::kSpeed ? "unknown" : TextOf(finding.category);
}

std::string MessageWithSource(const FindingRow& finding) {
  const std::string source = finding.source ? SourceText(*finding.source) : "";
  return TextOf(finding.message) + (Holds(finding.message, source) ? "" : "; at " + source);
}

std::string BasisText(const FindingRow& finding) {
  std::string text;
  if (finding.assumes) {
    text = "The gain assumes that " + TextOf(finding.assumes);
    if (finding.ceiling_ns) text += "; the ceiling is " + FormatDuration(*finding.ceiling_ns);
    text += ".";
  }
  std::string limits;
  for (const Evidence kind : finding.limited_by) limits += (limits.empty() ? "" : ", ") + Heading(TextOf(kind));
  return limits.empty() ? text : text + (text.empty() ? "" : " ") + "Evidence is partial for: " + limits + ".";
}

Lines FindingLines(const FindingRow& finding) {
  constexpr size_t kWidestPath = 106;  // What fits on a line after the indent.
  Lines lines = Wrap(fmt::format("  {:>7}  ", GainText(finding)), TextOf(finding.message));
  const std::string indent(11, ' ');
  if (finding.path) lines.push_back(indent + "in " + Shorten(TextOf(finding.path), kWidestPath));
  if (finding.source) {
    const auto& [file, line, function] = *finding.source;
    lines.push_back(indent + "at " +
                    Shorten(TextOf(file + (line ? fmt::format(":{}", *line) : "") + ", in " + function), kWidestPath));
  }
  std::ranges::move(Wrap(indent, TextOf(finding.advice) + ". " + BasisText(finding)), std::back_inserter(lines));
  lines.push_back(indent + TextOf(finding.id) + "; more: " + TextOf(finding.query));
  return lines;
}

}  // namespace tracegraph
