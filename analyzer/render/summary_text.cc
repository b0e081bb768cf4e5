#include "analyzer/render/summary_text.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>

#include "analyzer/base/format.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"
#include "schema/options.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

constexpr size_t kMostLines = 60;
constexpr size_t kMostRows = 8;
constexpr size_t kMostGaps = 5;

std::string FiguresText(const StepFigures& steps, std::string_view noun) {
  const auto rate = [](std::optional<double> per_second, std::string_view unit) {
    constexpr double kWholeFrom = 100;
    if (!per_second) return std::string();
    return fmt::format(", {} {}/s",
                       *per_second < kWholeFrom ? fmt::format("{:.3g}", *per_second)
                                                : FormatCount(std::llround(std::min(*per_second, 1e18))),
                       unit);
  };
  return fmt::format("{}: {} on average (p50 {}, p99 {}){}{}", Counted(steps.steps, noun), TextOf(steps.mean_ns, kNs),
                     TextOf(steps.p50_ns, kNs), TextOf(steps.p99_ns, kNs), rate(steps.samples_per_s, "samples"),
                     rate(steps.tokens_per_s, "tokens"));
}

Lines RunLines(const RunFigures& run) {
  Lines lines;
  for (const KindFigures& kind : run.kinds) {
    if (run.kinds.size() == 1 && !kind.scheduler_wait_ns) continue;
    lines.push_back(FiguresText(kind, TextOf(kind.kind) + " step"));
    if (kind.scheduler_wait_ns)
      lines.back() += "; the GPU waits " + FormatDuration(*kind.scheduler_wait_ns) + " for the scheduler";
  }
  if (run.idle_ns > 0)
    lines.push_back(TextOf(run.idle_ns, kNs) + " more were spent waiting for requests, which is idle capacity");
  std::string basis =
      run.warmup_steps > 0 ? "after " + Counted(run.warmup_steps, "step") + " of warm-up" : "with no warm-up";
  if (run.measure == StepMeasure::kHost) basis += ", by host time";
  if (run.analysed_steps > 1) {
    basis += run.sampled
                 ? fmt::format("; gains are means over a sample of {}, which has the slowest", run.analysed_steps)
                 : fmt::format("; gains are means over the {} that are recorded in full", run.analysed_steps);
  }
  lines.push_back(basis);
  return lines;
}

std::string ContentsLine(const Summary& summary) {
  const Totals& totals = summary.totals;
  std::string line = totals.host_ns ? ", host " + FormatDuration(*totals.host_ns) : "";
  const auto add = [&line](std::optional<int64_t> count, std::optional<Nanos> time, std::string_view noun,
                           std::string_view plural = "") {
    if (count && *count != 0)
      line += ", " + Counted(*count, noun, plural) + (time ? " (" + FormatDuration(*time) + ")" : "");
  };
  add(totals.spans, {}, "span");
  add(totals.calls, {}, "call");
  add(totals.kernels, totals.kernel_ns, "kernel");
  add(totals.graphs, totals.graph_ns, "graph");
  add(totals.copies, totals.copy_ns, "copy", "copies");
  if (totals.peak_bytes)
    line += fmt::format(", peak {} memory {}", TextOf(summary.memory.measure), FormatBytes(*totals.peak_bytes));
  return line.empty() ? "" : line.substr(2);
}

std::string ClassesLine(const Page& classes) {
  constexpr size_t kMostClasses = 6;
  constexpr double kLeastShare = 0.01;
  std::string line;
  for (size_t row = 0; row < std::min(classes.rows.size(), kMostClasses); ++row) {
    const double share = *classes.Cell(row, "share").As<double>();
    if (share >= kLeastShare)
      line += fmt::format("{} {} {}", row == 0 ? "kernel time:" : ",", FormatPercent(share, 1),
                          *classes.Cell(row, "class").As<std::string>());
  }
  return line == "kernel time: 100% other" ? "" : line;
}

std::string EfficiencyLine(const Efficiency& efficiency) {
  constexpr double kWellCovered = 0.8;
  if (!efficiency.flops) return "";
  const auto flops = static_cast<double>(*efficiency.flops);
  std::string line = (flops < 1e12 ? fmt::format("{:.3g} G", flops / 1e9) : fmt::format("{:.4g} T", flops / 1e12)) +
                     "FLOP in matrix products";
  if (efficiency.mfu)
    line +=
        fmt::format(", {}{} of the GPU's peak{}", efficiency.covered_share < kWellCovered ? "at least " : "",
                    FormatPercent(*efficiency.mfu, 1), efficiency.over_peak ? " (a shape or the peak is wrong)" : "");
  if (efficiency.covered_share)
    line += fmt::format("; shapes cover {} of kernel time", FormatPercent(*efficiency.covered_share, 1));
  return line;
}

std::string StepLine(const Summary& summary) {
  const StepsSummary& steps = summary.steps;
  std::string line = StepsText(steps.chosen);
  // A candle-graph trace holds just one step, whatever its number.
  if (steps.count >= steps.chosen.first) line += " of " + FormatCount(steps.count);
  if (steps.mode == schema::Mode::kWhole) line = "whole run";
  line += ": " + (summary.totals.wall_ns ? FormatDuration(*summary.totals.wall_ns) : "totals only");
  if (const double all = summary.busy_ns + summary.idle_ns; all > 0)
    line += fmt::format(", GPU{} busy {}", summary.devices.total() > 1 ? "s" : "", FormatPercent(summary.busy_ns, all));
  if (summary.provenance.processes != 1) line += ", " + FormatCount(summary.provenance.processes) + " ranks";
  return line;
}

// Only the first finding is shown with its advice.
Lines FindingList(const FirstRows<FindingRow>& findings) {
  if (findings.rows.empty()) return {};
  Lines lines = {"", "     gain  finding"};
  bool any_doubles = false;
  for (const FindingRow& finding : findings.rows) {
    const bool doubles = finding.ceiling_ns.has_value();
    any_doubles |= doubles;
    std::ranges::move(Wrap(fmt::format("  {:>7}{} ", GainText(finding), doubles ? '*' : ' '),
                           MessageWithSource(finding) + (finding.limited_by.empty() ? "" : " [partial evidence]")),
                      std::back_inserter(lines));
    if (&finding == &findings.rows.front())
      std::ranges::move(Wrap(std::string(11, ' ') + "try: ", TextOf(finding.advice)), std::back_inserter(lines));
  }
  if (findings.rest)
    lines.push_back(fmt::format("           ({} more: query --kind findings)", FormatCount(findings.rest->rows)));
  if (any_doubles) lines[1] += " (* the gain of running it twice as fast)";
  return lines;
}

std::string SummaryTables(const Summary& summary, size_t most) {
  const auto table = [most](Page page, const ColumnNames& columns) {
    if (page.rows.empty()) return std::string();
    page.CutTo(most);
    return "\n" + JoinLines(TableLines(page, columns));
  };
  ColumnNames of_devices = {"rank", "device", "busy_ns", "compute_ns", "exposed_comm_ns", "exposed_copy_ns", "idle_ns"};
  if (summary.provenance.processes == 1) std::erase(of_devices, "rank");
  ColumnNames of_spans = {"self_ns", "total_ns", "count", "kernels", "kernel_ns", "path"};
  if (!summary.spans.rows.empty() && summary.spans.Cell(0, "kernels").is_null())
    of_spans = {"self_ns", "total_ns", "count", "path"};
  return table(WholePage(summary.devices), of_devices) + table(summary.spans, of_spans) +
         table(summary.kernels, {"total_ns", "count", "short_name"});
}

Lines PlanLines(const Plan& plan) {
  if (plan.empty()) return {};
  Lines lines = {"", "plan (whatif --try ...), with the expected time after each fix and those before it:"};
  for (const PlanStep& step : plan) {
    const std::string range = step.predicted_low_ns ? fmt::format(" ({} to {})", TextOf(step.predicted_low_ns, kNs),
                                                                  TextOf(step.predicted_high_ns, kNs))
                                                    : "";
    lines.push_back(fmt::format("  {:>7}  {}{}; the limit is then {}", FormatDuration(step.predicted_ns),
                                TextOf(step.fix), range, TextOf(step.limit)));
  }
  return lines;
}

Lines Closing(const Summary& summary) {
  Lines lines = {""};
  const size_t shown = std::min(summary.gaps.rows.size(), kMostGaps);
  for (size_t i = 0; i < shown; ++i) lines.push_back((i == 0 ? "gaps: " : "      ") + GapText(summary.gaps.rows[i]));
  if (const int64_t more = summary.gaps.total() - static_cast<int64_t>(shown); more > 0)
    lines.push_back(fmt::format("      ({} more: query --kind coverage)", more));
  for (const std::string& command : summary.next) lines.push_back("next: " + TextOf(command));
  return lines;
}

}  // namespace

std::string StepsText(const ChosenSteps& steps) {
  return steps.count == 1 ? fmt::format("step {}", steps.first)
                          : fmt::format("steps {} to {}", steps.first, steps.first + steps.count - 1);
}

std::string Headline(const Summary& summary) {
  return summary.run.is_subject ? FiguresText(summary.run, "step") : StepLine(summary);
}

Lines Context(const Summary& summary) {
  const StepsSummary& steps = summary.steps;
  Lines lines;
  if (summary.run.is_subject) {
    lines = RunLines(summary.run);
    lines.push_back(StepLine(summary));
    if (steps.capture_slowdown_percent)
      lines.back() += fmt::format("; capturing changed its time by {:+.1f}%", *steps.capture_slowdown_percent);
  }
  if (steps.found) lines.push_back(TextOf(*steps.found) + (steps.typical ? "; this is the one of median length" : ""));
  if (const std::optional<StepSample>& sample = steps.sample; sample && !summary.run.is_subject) {
    lines.push_back(fmt::format("{}: median {}{}, from {} to {}",
                                Counted(sample->count, sample->host_only ? "undisturbed step" : "steady step"),
                                sample->host_only ? "host time " : "", FormatDuration(sample->median),
                                FormatDuration(sample->min), FormatDuration(sample->max)));
    if (steps.capture_slowdown_percent)
      lines.back() += fmt::format("; captured: {:+.1f}%", *steps.capture_slowdown_percent);
  }
  if (const std::string contents = ContentsLine(summary); !contents.empty()) lines.push_back(contents);
  if (const std::string classes = ClassesLine(summary.classes); !classes.empty()) lines.push_back(classes);
  if (const std::string efficiency = EfficiencyLine(summary.efficiency); !efficiency.empty())
    lines.push_back(efficiency);
  if (summary.cross_rank_uncertainty_ns)
    lines.push_back("the ranks' clocks are placed to within " + FormatDuration(*summary.cross_rank_uncertainty_ns));
  if (steps.probed) lines.push_back("gradients and tensors are from step " + FormatCount(*steps.probed));
  return lines;
}

std::string GapText(const Gap& gap) {
  return TextOf(gap.message) + (gap.advice.empty() ? "" : " (" + TextOf(gap.advice) + ")");
}

std::string SummaryText(const Summary& summary) {
  Lines head = {Headline(summary)};
  if (summary.provenance.simulated) head.emplace(head.begin(), kSimulatedStamp);
  if (!summary.health.valid()) head.emplace_back("  salvaged from an unsound input; see the gaps");
  for (const std::string& line : Context(summary)) head.push_back("  " + line);
  const std::string opening = JoinLines(head) + JoinLines(FindingList(summary.findings));
  const std::string closing = JoinLines(PlanLines(summary.plan)) + JoinLines(Closing(summary));
  // Shrink the tables until the text fits, rather than the findings or the gaps.
  for (size_t rows = kMostRows; rows > 0; --rows) {
    std::string text = fmt::format("{}{}{}", opening, SummaryTables(summary, rows), closing);
    if (static_cast<size_t>(std::ranges::count(text, '\n')) <= kMostLines) return text;
  }
  return opening + closing;
}

}  // namespace tracegraph
