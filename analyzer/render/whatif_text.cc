#include <absl/strings/str_join.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"

namespace tracegraph {

std::string WhatIfText(const Forecast& forecast) {
  Lines lines;
  if (forecast.simulated) lines.emplace_back(kSimulatedStamp);
  if (!forecast.gain_ns) {
    lines.emplace_back("no prediction");
  } else {
    const Nanos change = std::abs(*forecast.gain_ns);
    lines.push_back(
        fmt::format("{} would become {}: {} {} ({})", TextOf(forecast.baseline_ns, kNs),
                    TextOf(forecast.predicted_ns, kNs), FormatDuration(change), *forecast.gain_ns < 0 ? "more" : "less",
                    FormatPercent(static_cast<double>(change), static_cast<double>(forecast.baseline_ns.value_or(0)))));
    if (forecast.mean_of > 0) lines.back() += ", as means over " + Counted(forecast.mean_of, "step");
    if (forecast.predicted_low_ns != forecast.predicted_high_ns)
      lines.push_back(fmt::format("  likely between {} and {}", TextOf(forecast.predicted_low_ns, kNs),
                                  TextOf(forecast.predicted_high_ns, kNs)));
    for (const TriedFix& tried : forecast.tries) {
      if (tried.applies)
        std::ranges::move(Wrap("  " + TextOf(tried.fix) + ": ", std::string(KindOf(tried.fix).assumes)),
                          std::back_inserter(lines));
      if (tried.note)
        lines.push_back(fmt::format("  {} gains {}: {}", TextOf(tried.fix),
                                    tried.applies && *forecast.gain_ns > 0 ? "little" : "nothing", TextOf(tried.note)));
    }
    if (forecast.limit) lines.push_back("  the limit is then " + TextOf(forecast.limit));
    for (const AppliedFix& fix : forecast.fixes)
      lines.push_back(fmt::format("  {} ({} alone): {}", TextOf(fix.id), FormatDuration(fix.gain_ns), fix.assumes));
    lines.insert(lines.end(), {"", "the critical path would then be mostly:"});
    Page bottlenecks = forecast.bottlenecks;
    bottlenecks.rest.reset();
    std::ranges::move(TableLines(bottlenecks, {"critical_ns", "cause", "label"}), std::back_inserter(lines));
    lines.insert(lines.end(),
                 {"", "not modelled: " + absl::StrJoin(forecast.not_modelled, "; ", absl::StreamFormatter())});
  }
  for (const Gap& gap : forecast.gaps) lines.push_back("gap: " + GapText(gap));
  return JoinLines(lines);
}

}  // namespace tracegraph
