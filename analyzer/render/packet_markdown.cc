#include <vector>

#include "analyzer/base/format.h"
#include "analyzer/render/markdown.h"
#include "analyzer/render/summary_text.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"

namespace tracegraph {
namespace {

using markdown::Code;
using markdown::Text;

std::string String(const Json& value) { return value.get<std::string>(); }

std::string FindingItem(const Json& finding, size_t number) {
  const std::string lead = fmt::format("{}. ", number);
  const std::string indent = "\n" + std::string(lead.size(), ' ') + "- ";
  std::string item = lead + "**" + GainText(finding) + "**: " + Text(String(finding["message"]));
  if (!finding["path"].is_null()) item += indent + "Where: " + Code(String(finding["path"]));
  item += indent + "Advice: " + Text(String(finding["advice"])) + ".";
  if (const std::string basis = BasisText(finding); !basis.empty()) item += indent + Text(basis);
  return item + indent + Code(String(finding["id"])) + "; more: " + Code(String(finding["query"])) + "\n";
}

std::string More(const Json& packet, const std::string& field) {
  const Json cut = packet["cut"].value(field, Json());
  return cut.is_null() ? "" : fmt::format("\n{} more: {}\n", CellText("", cut["rows"]), Code(String(cut["more"])));
}

// Folded, so that a comment stays short.
std::string Folded(const Json& packet, const std::string& field, std::string_view title,
                   std::vector<std::string> columns) {
  if (packet[field].empty()) return "";
  if (packet["provenance"]["processes"] == 1) std::erase(columns, "rank");
  return fmt::format("\n<details><summary>{}</summary>\n\n{}{}\n</details>\n", title,
                     markdown::Table(columns, packet[field], packet["cut"].value(field, Json())), More(packet, field));
}

std::string ProvenanceList(const Json& provenance) {
  std::string text = "\n<details><summary>Provenance</summary>\n\n";
  for (const auto& [field, value] : provenance.items()) {
    if (value.is_null() || value.empty() || value == false || field == "base_ns") continue;
    text += fmt::format("- {}: {}\n", Heading(field),
                        Code(value.is_number_integer() ? value.dump() : CellText(field, value)));
  }
  return text + "\n</details>\n";
}

}  // namespace

std::string PacketMarkdown(const Json& packet) {
  std::string out = "## tracegraph: " + Text(Headline(packet)) + "\n\n";
  if (packet["provenance"]["simulated"].get<bool>()) out += fmt::format("> **{}**\n\n", kSimulatedStamp);
  if (!packet["health"]["valid"].get<bool>()) out += "> **Salvaged from an unsound input; see the gaps.**\n\n";
  for (const std::string& line : Context(packet)) out += "- " + Text(line) + "\n";

  if (!packet["comparison"].is_null()) out += CompareMarkdown(packet["comparison"]);
  out += "\n### Findings\n\n";
  size_t number = 0;
  for (const Json& finding : packet["findings"]) out += FindingItem(finding, ++number);
  out += number == 0 ? "None that would gain 1% of the update.\n"
                     : "\nEach gain is replayed alone, and gains do not add.\n";
  out += More(packet, "findings");
  if (!packet["gaps"].empty()) out += "\n### Gaps\n\n";
  for (const Json& gap : packet["gaps"]) out += "- " + Code(String(gap["code"])) + ": " + Text(GapText(gap)) + "\n";
  out += More(packet, "gaps");

  return out + "\n### Evidence\n" + Folded(packet, "coverage", "Coverage", {"evidence", "state", "reason"}) +
         Folded(packet, "devices", "Devices",
                {"rank", "device", "busy_ns", "compute_ns", "exposed_comm_ns", "exposed_copy_ns", "idle_ns",
                 "peak_bytes"}) +
         (packet["ranks"].size() > 1
              ? Folded(packet, "ranks", "Ranks",
                       {"rank", "wall_ns", "wait_ns", "wait_caused_ns", "wait_caused_min_ns", "wait_caused_max_ns"})
              : "") +
         Folded(packet, "collectives", "Collectives",
                {"rank", "name", "bytes", "duration_ns", "wait_ns", "last_rank", "path"}) +
         Folded(packet, "critical_path", "Critical path", {"rank", "critical_ns", "path_slack_ns", "cause", "label"}) +
         Folded(packet, "idle", "Idle time", {"rank", "device", "idle_ns", "pieces", "cause", "label"}) +
         Folded(packet, "spans", "Spans", {"self_ns", "total_ns", "count", "kernels", "kernel_ns", "path"}) +
         Folded(packet, "kernels", "Kernels", {"total_ns", "count", "short_name"}) +
         Folded(packet, "syncs", "Synchronisations", {"count", "total_ns", "waited_ns", "idle_after_ns", "label"}) +
         Folded(packet, "launches", "Launches", {"count", "starved", "call_ns", "device_ns", "path"}) +
         Folded(packet, "copies", "Copies", {"count", "total_ns", "bytes", "bytes_per_second", "name"}) +
         Folded(packet, "api", "API calls", {"count", "total_ns", "max_ns", "name"}) +
         Folded(packet, "allocations", "Allocations", {"rank", "bytes", "lifetime_ns", "live_at_peak", "path"}) +
         Folded(packet, "modules", "Modules", {"parameters", "forward_ns", "backward_ns", "allocated_bytes", "name"}) +
         Folded(packet, "gradients", "Gradients", {"rank", "state", "norm", "key"}) +
         ProvenanceList(packet["provenance"]);
}

}  // namespace tracegraph
