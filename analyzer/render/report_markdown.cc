#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/render/markdown.h"
#include "analyzer/render/summary_text.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"

namespace tracegraph {
namespace {

using markdown::Code;
using markdown::Text;

std::string FindingItem(const FindingRow& finding, size_t number) {
  const std::string lead = fmt::format("{}. ", number);
  const std::string indent = "\n" + std::string(lead.size(), ' ') + "- ";
  std::string item = lead + "**" + GainText(finding) + "**: " + Text(finding.message);
  if (finding.path) item += indent + "Where: " + Code(*finding.path);
  if (finding.source) item += indent + "Source: " + Code(SourceText(*finding.source));
  item += indent + "Advice: " + Text(finding.advice) + ".";
  if (const std::string basis = BasisText(finding); !basis.empty()) item += indent + Text(basis);
  return item + indent + Code(finding.id) + "; more: " + Code(finding.query) + "\n";
}

std::string MoreLine(const std::optional<Remainder>& rest) {
  return rest ? fmt::format("\n{} more: {}\n", FormatCount(rest->rows), Code(rest->more.value_or(""))) : "";
}

// Each table is collapsed, so that a pull request comment stays short.
std::string EvidenceTables(const Report& report) {
  std::string out;
  const auto add = [&](std::string_view title, const Page& page, ColumnNames columns) {
    if (page.rows.empty()) return;
    if (report.provenance.processes == 1) std::erase(columns, "rank");
    out += fmt::format("\n<details><summary>{}</summary>\n\n{}{}\n</details>\n", title, markdown::Table(page, columns),
                       MoreLine(page.rest));
  };
  add("Coverage", WholePage(report.coverage), {"evidence", "state", "reason"});
  add("Devices", WholePage(report.devices),
      {"rank", "device", "busy_ns", "compute_ns", "exposed_comm_ns", "exposed_copy_ns", "idle_ns", "peak_bytes"});
  if (report.ranks.rows.size() > 1)
    add("Ranks", report.ranks,
        {"rank", "wall_ns", "wait_ns", "wait_caused_ns", "wait_caused_min_ns", "wait_caused_max_ns"});
  add("Collectives", report.collectives, {"rank", "name", "bytes", "duration_ns", "wait_ns", "last_rank", "path"});
  add("Critical path", report.critical_path, {"rank", "critical_ns", "path_slack_ns", "cause", "label"});
  add("Idle time", report.idle, {"rank", "device", "idle_ns", "pieces", "cause", "label"});
  add("Spans", report.spans, {"self_ns", "total_ns", "count", "kernels", "kernel_ns", "path"});
  add("Kernels", report.kernels, {"total_ns", "count", "short_name"});
  add("Synchronisations", report.syncs, {"count", "total_ns", "waited_ns", "idle_after_ns", "label"});
  add("Launches", report.launches, {"count", "starved", "call_ns", "device_ns", "path"});
  add("Copies", report.copies, {"count", "total_ns", "bytes", "bytes_per_second", "name"});
  add("API calls", report.api, {"count", "total_ns", "max_ns", "name"});
  add("Allocations", report.allocations, {"rank", "bytes", "lifetime_ns", "live_at_peak", "path"});
  add("Modules", report.modules, {"parameters", "forward_ns", "backward_ns", "allocated_bytes", "name"});
  add("Gradients", report.gradients, {"rank", "state", "norm", "key"});
  return out;
}

std::string ProvenanceList(RunProvenance provenance) {
  provenance.base.reset();  // The clock's base time means nothing to a reader.
  const Values nothing = {Value(), Value(false), Value(Values()), Value(NamedValues())};
  std::string text = "\n<details><summary>Provenance</summary>\n\n";
  for (const auto& [field, value] : ValuesOfRecord(*RecordOf<RunProvenance>(), &provenance)) {
    if (std::ranges::count(nothing, value) > 0) continue;
    const auto* integer = value.As<int64_t>();
    text +=
        fmt::format("- {}: {}\n", Heading(field), Code(integer != nullptr ? std::to_string(*integer) : TextOf(value)));
  }
  return text + "\n</details>\n";
}

}  // namespace

std::string ReportMarkdown(const Report& report) {
  std::string out = "## tracegraph: " + Text(Headline(report)) + "\n\n";
  if (report.provenance.simulated) out += fmt::format("> **{}**\n\n", kSimulatedStamp);
  if (!report.health.valid()) out += "> **Salvaged from an unsound input; see the gaps.**\n\n";
  for (const std::string& line : Context(report)) out += "- " + Text(line) + "\n";
  if (report.comparison) out += CompareMarkdown(*report.comparison);

  out += "\n### Findings\n\n";
  size_t number = 0;
  for (const FindingRow& finding : report.findings.rows) out += FindingItem(finding, ++number);
  out +=
      number == 0 ? "None that would gain 1% of the step.\n" : "\nEach gain is replayed alone, and gains do not add.\n";
  out += MoreLine(report.findings.rest);

  if (!report.gaps.rows.empty()) out += "\n### Gaps\n\n";
  for (const Gap& gap : report.gaps.rows) out += "- " + Code(gap.code) + ": " + Text(GapText(gap)) + "\n";
  out += MoreLine(report.gaps.rest);
  return out + "\n### Evidence\n" + EvidenceTables(report) + ProvenanceList(report.provenance);
}

}  // namespace tracegraph
