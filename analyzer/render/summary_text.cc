#include "analyzer/render/summary_text.h"

#include <algorithm>
#include <vector>

#include "analyzer/base/format.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"
#include "schema/options.h"
#include "schema/text.h"

namespace tracegraph {
namespace {

using Lines = std::vector<std::string>;

constexpr size_t kMostLines = 60;
constexpr size_t kMostRows = 8;
constexpr size_t kMostGaps = 5;

}  // namespace

std::string Headline(const Json& summary) {
  const Json& steps = summary["updates"];
  const auto first = steps["selected"].get<int64_t>();
  const auto count = steps["selected_count"].get<int64_t>();
  std::string line =
      count == 1 ? fmt::format("update {}", first) : fmt::format("updates {} to {}", first, first + count - 1);
  // A candle-graph trace holds just one step, whatever its number.
  if (steps["count"] >= first) line += " of " + Field(steps, "count");
  if (steps["mode"] == "whole") line = "whole run";
  line += summary["totals"]["wall_ns"].is_null() ? ": totals only" : ": " + Field(summary["totals"], "wall_ns");

  double busy = 0;
  double idle = 0;
  for (const Json& device : summary["devices"]) {
    if (device["idle_ns"].is_null()) continue;
    busy += device["busy_ns"].get<double>();
    idle += device["idle_ns"].get<double>();
  }
  if (busy + idle > 0)
    line += fmt::format(", GPU{} busy {}", summary["devices"].size() > 1 ? "s" : "", FormatPercent(busy, busy + idle));
  if (const Json& processes = summary["provenance"]["processes"]; processes != 1)
    line += ", " + CellText("", processes) + " ranks";
  return line;
}

Lines Context(const Json& summary) {
  const Json& steps = summary["updates"];
  Lines lines;
  const auto mode = schema::ParseEnum<schema::Mode>(steps["mode"].get<std::string>()).value_or(schema::Mode::kWhole);
  const std::string marker = steps["marker"].is_null() ? "" : steps["marker"].get<std::string>();
  if (steps["basis"] == "nothing_repeats" && !summary["totals"]["host_ns"].is_null()) {
    lines.emplace_back("chosen as --whole, since no range of the program's repeats around its work");
  } else if (mode != schema::Mode::kWhole) {
    lines.push_back(fmt::format("chosen as {}{}", schema::Printable(schema::SelectionFlags(mode, marker)),
                                steps["typical"].get<bool>() ? ", the update of median length" : ""));
  }
  if (const Json& sample = steps["sample"]; !sample.is_null()) {
    const bool host = sample["measure"] == "host";
    std::string line = fmt::format(
        "{}: median {}{}, from {} to {}", Counted(sample["count"], host ? "undisturbed update" : "steady update"),
        host ? "host time " : "", Field(sample, "median_ns"), Field(sample, "min_ns"), Field(sample, "max_ns"));
    if (const Json& slowdown = steps["capture_slowdown_percent"]; !slowdown.is_null()) {
      line += fmt::format("; captured: {:+.1f}%", slowdown.get<double>());
    }
    lines.push_back(line);
  }

  const Json& totals = summary["totals"];
  std::string line = totals["host_ns"].is_null() ? "" : ", host " + Field(totals, "host_ns");
  const auto add = [&](const char* number, const char* time, std::string_view noun, std::string_view plural) {
    if (totals[number].is_null() || totals[number] == 0) return;
    line += ", " + Counted(totals[number], noun, plural) + (time != nullptr ? " (" + Field(totals, time) + ")" : "");
  };
  add("spans", nullptr, "span", "");
  add("calls", nullptr, "call", "");
  add("kernels", "kernel_ns", "kernel", "");
  add("graphs", "graph_ns", "graph", "");
  add("copies", "copy_ns", "copy", "copies");
  if (!totals["peak_bytes"].is_null()) {
    line += fmt::format(", peak {} memory {}", Field(summary["memory"], "measure"), Field(totals, "peak_bytes"));
  }
  if (!line.empty()) lines.push_back(line.substr(2));
  if (!summary["cross_rank_uncertainty_ns"].is_null())
    lines.push_back("the ranks' clocks are placed to within " + Field(summary, "cross_rank_uncertainty_ns"));
  if (!steps["probed"].is_null()) lines.push_back("gradients and tensors are from update " + Field(steps, "probed"));
  return lines;
}

namespace {

// The first finding has its advice with it.
Lines FindingList(const Json& summary) {
  const Json& findings = summary["findings"];
  if (findings.empty()) return {};
  Lines lines = {"", "     gain  finding"};
  bool any_doubles = false;
  for (const Json& finding : findings) {
    std::string message = Field(finding, "message");
    const bool doubles = !finding["ceiling_ns"].is_null();
    any_doubles |= doubles;
    if (finding["coverage"] != "complete") message += " [partial evidence]";
    std::ranges::move(Wrap(fmt::format("  {:>7}{} ", GainText(finding), doubles ? '*' : ' '), message),
                      std::back_inserter(lines));
    if (&finding == &findings.front())
      std::ranges::move(Wrap(std::string(11, ' ') + "try: ", Field(finding, "advice")), std::back_inserter(lines));
  }
  if (const Json cut = summary["cut"].value("findings", Json()); !cut.is_null())
    lines.push_back(fmt::format("           ({} more: query --kind findings)", Field(cut, "rows")));
  if (any_doubles) lines[1] += " (* the gain of running it twice as fast)";
  return lines;
}

Lines Section(const Json& summary, const char* name, const Lines& fields, size_t most) {
  Json rows = summary[name];
  if (rows.empty()) return {};
  Json remainder = summary["cut"].value(name, Json());
  if (rows.size() > most) {
    if (remainder.is_null()) remainder = {{"rows", 0}};
    const bool adds = std::string_view(name) != "devices" && (remainder["rows"] == 0 || remainder.contains("count"));
    for (size_t i = most; i < rows.size(); ++i) {
      remainder["rows"] = remainder["rows"].get<int64_t>() + 1;
      for (const char* field : {"count", rows[i].contains("self_ns") ? "self_ns" : "total_ns"}) {
        if (!adds || !rows[i][field].is_number()) continue;
        remainder[field] =
            (remainder[field].is_number() ? remainder[field].get<int64_t>() : 0) + rows[i][field].get<int64_t>();
      }
    }
    rows.erase(rows.begin() + static_cast<ptrdiff_t>(most), rows.end());
  }
  Lines lines = TableLines(fields, rows, remainder);
  lines.insert(lines.begin(), "");
  return lines;
}

Lines Devices(const Json& summary, size_t most) {
  Lines fields = {"device", "busy_ns", "compute_ns", "exposed_comm_ns", "exposed_copy_ns", "idle_ns"};
  if (summary["provenance"]["processes"] != 1) fields.insert(fields.begin(), "rank");
  return Section(summary, "devices", fields, most);
}

Lines Closing(const Json& summary) {
  Lines lines = {""};
  const Json& gaps = summary["gaps"];
  for (size_t i = 0; i < std::min(gaps.size(), kMostGaps); ++i)
    lines.push_back((i == 0 ? "gaps: " : "      ") + GapText(gaps[i]));
  const size_t all = gaps.size() + summary["cut"].value("gaps", Json::object()).value("rows", size_t{0});
  if (const size_t shown = lines.size() - 1; all > shown)
    lines.push_back(fmt::format("      ({} more, under any query)", all - shown));
  for (const Json& command : summary["next"]) lines.push_back("next: " + CellText("", command));
  return lines;
}

}  // namespace

std::string GapText(const Json& gap) {
  const std::string advice = Field(gap, "advice");
  return Field(gap, "message") + (advice.empty() ? "" : " (" + advice + ")");
}

std::string SummaryText(const Json& summary) {
  Lines head = {Headline(summary)};
  if (summary["provenance"]["simulated"].get<bool>()) head.emplace(head.begin(), kSimulatedStamp);
  if (!summary["health"]["valid"].get<bool>()) head.emplace_back("  salvaged from an unsound input; see the gaps");
  Lines span_fields = {"self_ns", "total_ns", "count", "kernels", "kernel_ns", "path"};
  if (!summary["spans"].empty() && summary["spans"][0]["kernels"].is_null())
    span_fields = {"self_ns", "total_ns", "count", "path"};
  for (const std::string& line : Context(summary)) head.push_back("  " + line);
  // The tables give way to the findings and the gaps.
  std::string text;
  for (size_t rows = kMostRows; rows > 0; --rows) {
    text = JoinLines(head) + JoinLines(FindingList(summary)) + JoinLines(Devices(summary, rows)) +
           JoinLines(Section(summary, "spans", span_fields, rows)) +
           JoinLines(Section(summary, "kernels", {"total_ns", "count", "short_name"}, rows)) +
           JoinLines(Closing(summary));
    if (static_cast<size_t>(std::ranges::count(text, '\n')) <= kMostLines) return text;
  }
  return JoinLines(head) + JoinLines(FindingList(summary)) + JoinLines(Closing(summary));
}

}  // namespace tracegraph
