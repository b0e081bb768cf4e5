// A comparison for a terminal, and for a pull request.
#include <algorithm>

#include "analyzer/base/format.h"
#include "analyzer/render/markdown.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"

namespace tracegraph {
namespace {

using Lines = std::vector<std::string>;

struct ChangeTable {
  Lines fields;
  Json rows;
  Json remainder;
};

// A wide interval can reach below -100%, where no time can.
std::string Percent(const Json& value) {
  return value.is_null() ? "-" : fmt::format("{:+.1f}%", std::max(value.get<double>(), -100.0));
}

std::string VerdictLine(const Json& comparison) {
  const std::string verdict = Field(comparison, "verdict");
  if (comparison["delta_ns"].is_null() || verdict == "incomparable")
    return verdict + ": " + Field(comparison, "reason");
  return fmt::format("{}: {} an update, from {} to {}", verdict, Percent(comparison["change_percent"]),
                     Field(comparison["baseline"], "mean_ns"), Field(comparison["candidate"], "mean_ns"));
}

Lines VerdictContext(const Json& comparison) {
  Lines lines;
  if (const Json& interval = comparison["interval"]; !interval.is_null()) {
    lines.push_back(fmt::format("{}% interval {} to {}, over {}; tolerance {}", Field(interval, "confidence_percent"),
                                Percent(interval["low_percent"]), Percent(interval["high_percent"]),
                                Field(comparison, "basis"), Field(comparison, "tolerance_percent")));
  }
  if (comparison["verdict"] == "inconclusive" && !comparison["delta_ns"].is_null())
    lines.push_back(Field(comparison, "reason"));
  if (!comparison["advice"].is_null()) lines.push_back(Field(comparison, "advice"));
  for (const char* name : {"baseline", "candidate"}) {
    const Json& side = comparison[name];
    if (side["mean_ns"].is_null()) continue;
    lines.push_back(fmt::format("{}: {}, {}, median {}{}, from {} to {}", name, Counted(side["runs"], "run"),
                                Counted(side["updates"], "update"), side["measure"] == "host" ? "host time " : "",
                                Field(side, "median_ns"), Field(side, "min_ns"), Field(side, "max_ns")));
  }
  for (const Json& row : comparison["differences"])
    lines.push_back(
        fmt::format("{} differs: {} against {}", Field(row, "field"), Field(row, "baseline"), Field(row, "candidate")));
  if (comparison["verdict"] != "incomparable") {
    for (const Json& reason : comparison["incomparable"]) lines.push_back("overridden: " + Field(reason, "message"));
  }
  for (const Json& warning : comparison["warnings"]) lines.push_back("warning: " + Field(warning, "message"));
  return lines;
}

std::string Causes(const Json& comparison) {
  if (comparison["explained_delta_ns"].is_null()) return "";
  std::string line = "the critical path changed by " + Field(comparison, "explained_delta_ns");
  for (const Json& cause : comparison["causes"]) {
    if (&cause - &comparison["causes"].front() == 4 || cause["delta_ns"] == 0) break;
    line += fmt::format("{} {} {}", &cause == &comparison["causes"].front() ? ":" : ",", Heading(Field(cause, "cause")),
                        Field(cause, "delta_ns"));
  }
  const Json& rest = comparison["unexplained_ns"];
  return rest.is_null() || std::abs(rest.get<Nanos>()) <= std::abs(comparison["delta_ns"].get<Nanos>()) / 1000
             ? line
             : fmt::format("{}; {} is unexplained", line, CellText("delta_ns", rest));
}

std::vector<ChangeTable> Sections(const Json& comparison) {
  const Json& cut = comparison["cut"];
  Json totals = Json::array();
  for (const auto& [name, sides] : comparison["totals"].items()) {
    if (sides["baseline"] == sides["candidate"]) continue;
    totals.push_back({{"baseline", CellText(name, sides["baseline"])},
                      {"candidate", CellText(name, sides["candidate"])},
                      {"name", name == "peak_bytes" ? "peak memory" : Heading(name)}});
  }
  Lines fields = {"delta_ns", "baseline_ns", "candidate_ns", "busy_delta_ns", "change", "path"};
  if (comparison["totals"]["kernels"]["baseline"].is_null()) std::erase(fields, "busy_delta_ns");
  std::vector<ChangeTable> sections = {
      {fields, comparison["contributions"]},
      {{"delta_ns", "baseline_ns", "candidate_ns", "change", "short_name"},
       comparison["kernels"],
       cut.value("kernels", Json())},
      {{"baseline", "candidate", "name"}, totals},
      {{"baseline", "candidate", "key"}, comparison["gradients"], cut.value("gradients", Json())},
      {{"change", "predicted_gain_ns", "seen_gain_ns", "message"},
       comparison["findings"],
       cut.value("findings", Json())}};
  std::erase_if(sections,
                [&](const ChangeTable& each) { return each.rows.empty() || comparison["verdict"] == "incomparable"; });
  return sections;
}

std::string GapLine(const Json& gap) {
  return (gap["side"] == "both" ? "gap: " : "gap in the " + Field(gap, "side") + ": ") + GapText(gap);
}

}  // namespace

std::string CompareText(const Json& comparison) {
  Lines lines = {VerdictLine(comparison)};
  if (comparison["simulated"].get<bool>()) lines.emplace(lines.begin(), kSimulatedStamp);
  for (const std::string& line : VerdictContext(comparison))
    std::ranges::move(Wrap("  ", line), std::back_inserter(lines));
  const std::vector<ChangeTable> sections = Sections(comparison);
  if (const std::string causes = Causes(comparison); !causes.empty() && !sections.empty())
    lines.insert(lines.end(), {"", causes});
  for (const ChangeTable& section : sections) {
    lines.emplace_back();
    std::ranges::move(TableLines(section.fields, section.rows, section.remainder), std::back_inserter(lines));
  }
  if (!comparison["gaps"].empty()) lines.emplace_back();
  for (const Json& gap : comparison["gaps"]) lines.push_back(GapLine(gap));
  return JoinLines(lines);
}

std::string CompareMarkdown(const Json& comparison) {
  std::string out = "\n### Against the baseline\n\n**" + markdown::Text(VerdictLine(comparison)) + "**\n\n";
  if (comparison["simulated"].get<bool>()) out += fmt::format("> **{}**\n\n", kSimulatedStamp);
  Lines items = VerdictContext(comparison);
  if (const std::string causes = Causes(comparison); !causes.empty()) items.push_back(causes);
  for (const Json& gap : comparison["gaps"]) {
    if (gap["side"] == "baseline") items.push_back(GapLine(gap));
  }
  for (const std::string& item : items) out += "- " + markdown::Text(item) + "\n";
  for (const ChangeTable& section : Sections(comparison))
    out += "\n" + markdown::Table(section.fields, section.rows, section.remainder);
  return out;
}

}  // namespace tracegraph
