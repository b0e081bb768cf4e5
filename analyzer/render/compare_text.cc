// A comparison for a terminal, and for a pull request.
#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/render/markdown.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"

namespace tracegraph {
namespace {

constexpr size_t kMostCauses = 4;
constexpr Nanos kNegligiblePart = 1000;  // An unexplained change below 1/1000 of the total change is rounding.

struct ChangeTable {
  Page page;
  ColumnNames columns;
};

// Clamped at -100%: a wide confidence interval can reach below that, but a time cannot.
std::string SignedPercent(std::optional<double> value) {
  return value ? fmt::format("{:+.1f}%", std::max(*value, -100.0)) : "-";
}

std::string VerdictLine(const Comparison& comparison) {
  const std::string verdict = TextOf(comparison.verdict);
  if (!comparison.delta_ns || comparison.verdict == Verdict::kIncomparable)
    return verdict + ": " + TextOf(comparison.reason);
  if (const std::optional<Throughput>& rate = comparison.throughput) {
    return fmt::format("{}: {} {} a second, from {:.1f} to {:.1f}", verdict, SignedPercent(rate->change_percent),
                       comparison.metric == Metric::kTokensPerSecond ? "tokens" : "samples", rate->baseline,
                       rate->candidate);
  }
  if (!comparison.kinds.empty())
    return fmt::format("{}: {} a step, at like kinds and sizes", verdict, SignedPercent(comparison.change_percent));
  return fmt::format("{}: {} a step, from {} to {}", verdict, SignedPercent(comparison.change_percent),
                     TextOf(comparison.baseline.mean_ns, kNs), TextOf(comparison.candidate.mean_ns, kNs));
}

Lines VerdictContext(const Comparison& comparison) {
  Lines lines;
  if (comparison.throughput) {
    lines.push_back(
        fmt::format("the work in a step differs, so the verdict is on throughput: the same work takes {} time, and "
                    "a step goes from {} to {}",
                    SignedPercent(comparison.change_percent), TextOf(comparison.baseline.mean_ns, kNs),
                    TextOf(comparison.candidate.mean_ns, kNs)));
  }
  for (const KindChange& kind : comparison.kinds) {
    lines.push_back(fmt::format("{}: {}, from {} to {}", TextOf(kind.kind), SignedPercent(kind.change_percent),
                                FormatDuration(kind.time.baseline), FormatDuration(kind.time.candidate)));
  }
  if (const std::optional<ConfidenceInterval>& interval = comparison.interval) {
    lines.push_back(fmt::format("{}% interval {} to {}, over {}; tolerance {}", kConfidencePercent,
                                SignedPercent(interval->low_percent), SignedPercent(interval->high_percent),
                                comparison.basis == VerdictBasis::kRuns ? "runs" : "steps",
                                TextOf(comparison.tolerance_percent, kPercent)));
  }
  if (comparison.verdict == Verdict::kInconclusive && comparison.delta_ns) lines.push_back(TextOf(comparison.reason));
  if (comparison.advice) lines.push_back(TextOf(comparison.advice));
  for (const auto& [name, side] : {std::pair("baseline", &comparison.baseline), {"candidate", &comparison.candidate}}) {
    if (!side->mean_ns) continue;
    lines.push_back(fmt::format("{}: {}, {}, median {}{}, from {} to {}", name, Counted(side->runs, "run"),
                                Counted(side->steps, "step"), side->measure == StepMeasure::kHost ? "host time " : "",
                                TextOf(side->median_ns, kNs), TextOf(side->min_ns, kNs), TextOf(side->max_ns, kNs)));
  }
  for (const SettingDifference& row : comparison.differences)
    lines.push_back(
        fmt::format("{} differs: {} against {}", TextOf(row.field), TextOf(row.baseline), TextOf(row.candidate)));
  if (comparison.verdict != Verdict::kIncomparable) {
    for (const auto& reason : comparison.incomparable) lines.push_back("overridden: " + TextOf(reason.message));
  }
  for (const auto& warning : comparison.warnings) lines.push_back("warning: " + TextOf(warning.message));
  return lines;
}

std::string CausesLine(const Comparison& comparison) {
  if (!comparison.explained_delta_ns) return "";
  std::string line = "the critical path changed by " + TextOf(comparison.explained_delta_ns, kNsChange);
  for (size_t i = 0; i < std::min(comparison.causes.size(), kMostCauses) && comparison.causes[i].time.delta() != 0;
       ++i) {
    const CauseChange& cause = comparison.causes[i];
    line += fmt::format("{} {} {}", i == 0 ? ":" : ",", Heading(TextOf(cause.cause)),
                        TextOf(cause.time.delta(), kNsChange));
  }
  const Nanos rest = comparison.unexplained_ns.value_or(0);
  if (std::abs(rest) <= std::abs(comparison.delta_ns.value_or(0)) / kNegligiblePart) return line;
  return fmt::format("{}; {} is unexplained", line, TextOf(rest, kNsChange));
}

std::vector<ChangeTable> ChangeTables(const Comparison& comparison) {
  if (comparison.verdict == Verdict::kIncomparable) return {};
  Page totals{.columns = {{"baseline"}, {"candidate"}, {"name"}}};
  bool has_kernels = false;
  for (const auto& [total, baseline, candidate, delta] : comparison.totals.all) {
    has_kernels |= total.name == "kernels" && !baseline.is_null();
    if (baseline == candidate) continue;
    totals.rows.push_back({Value(CellText(baseline, total.unit)), Value(CellText(candidate, total.unit)),
                           Value(total.name == "peak_bytes" ? "peak memory" : Heading(total.name))});
  }
  ColumnNames of_paths = {"delta_ns", "baseline_ns", "candidate_ns", "busy_delta_ns", "change", "path"};
  if (!has_kernels) std::erase(of_paths, "busy_delta_ns");
  std::vector<ChangeTable> tables = {
      {WholePage(comparison.contributions), of_paths},
      {WholePage(comparison.kernels), {"delta_ns", "baseline_ns", "candidate_ns", "change", "short_name"}},
      {totals, {"baseline", "candidate", "name"}},
      {WholePage(comparison.gradients), {"baseline", "candidate", "key"}},
      {WholePage(comparison.findings), {"change", "predicted_gain_ns", "seen_gain_ns", "message"}}};
  std::erase_if(tables, [](const ChangeTable& table) { return table.page.rows.empty(); });
  return tables;
}

std::string GapLine(const SideGap& each) {
  return (each.side == WhichSide::kBoth ? "gap: " : "gap in the " + TextOf(each.side) + ": ") + GapText(each.gap);
}

}  // namespace

std::string CompareText(const Comparison& comparison) {
  Lines lines = {VerdictLine(comparison)};
  if (comparison.simulated) lines.emplace(lines.begin(), kSimulatedStamp);
  for (const std::string& line : VerdictContext(comparison))
    std::ranges::move(Wrap("  ", line), std::back_inserter(lines));
  const std::vector<ChangeTable> tables = ChangeTables(comparison);
  if (const std::string causes = CausesLine(comparison); !causes.empty() && !tables.empty())
    lines.insert(lines.end(), {"", causes});
  for (const auto& [page, columns] : tables) {
    lines.emplace_back();
    std::ranges::move(TableLines(page, columns), std::back_inserter(lines));
  }
  if (!comparison.gaps.empty()) lines.emplace_back();
  for (const SideGap& gap : comparison.gaps) lines.push_back(GapLine(gap));
  return JoinLines(lines);
}

std::string CompareMarkdown(const Comparison& comparison) {
  std::string out = "\n### Against the baseline\n\n**" + markdown::Text(VerdictLine(comparison)) + "**\n\n";
  if (comparison.simulated) out += fmt::format("> **{}**\n\n", kSimulatedStamp);
  Lines items = VerdictContext(comparison);
  if (const std::string causes = CausesLine(comparison); !causes.empty()) items.push_back(causes);
  for (const SideGap& gap : comparison.gaps) {
    if (gap.side == WhichSide::kBaseline) items.push_back(GapLine(gap));
  }
  for (const std::string& item : items) out += "- " + markdown::Text(item) + "\n";
  for (const auto& [page, columns] : ChangeTables(comparison)) out += "\n" + markdown::Table(page, columns);
  return out;
}

}  // namespace tracegraph
