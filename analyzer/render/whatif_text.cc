#include <algorithm>
#include <vector>

#include "analyzer/base/format.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"

namespace tracegraph {

std::string WhatIfText(const Json& whatif) {
  std::vector<std::string> lines;
  if (whatif["simulated"].get<bool>()) lines.emplace_back(kSimulatedStamp);
  const auto time = [&whatif](const char* field) { return CellText(field, whatif[field]); };
  if (whatif["predicted_ns"].is_null()) {
    lines.emplace_back("no prediction");
  } else {
    const auto gain = whatif["gain_ns"].get<Nanos>();
    lines.push_back(
        fmt::format("{} would become {}: {} {} ({})", time("baseline_ns"), time("predicted_ns"),
                    FormatDuration(std::abs(gain)), gain < 0 ? "more" : "less",
                    FormatPercent(static_cast<double>(std::abs(gain)), whatif["baseline_ns"].get<double>())));
    for (const Json& fix : whatif["fixes"]) {
      lines.push_back(fmt::format("  {} ({} alone): {}", CellText("", fix["id"]), CellText("gain_ns", fix["gain_ns"]),
                                  CellText("", fix["assumes"])));
    }
    lines.insert(lines.end(), {"", "the critical path would then be mostly:"});
    const std::vector<std::string> fields = {"critical_ns", "cause", "label"};
    std::ranges::move(TableLines(fields, whatif["bottlenecks"], Json()), std::back_inserter(lines));
    lines.insert(lines.end(), {"", "not modelled:"});
    for (const Json& item : whatif["not_modelled"])
      lines.back() += (lines.back().ends_with(':') ? " " : "; ") + CellText("", item);
  }
  for (const Json& gap : whatif["gaps"]) lines.push_back("gap: " + GapText(gap));
  return JoinLines(lines);
}

}  // namespace tracegraph
