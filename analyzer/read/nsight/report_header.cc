#include "analyzer/read/nsight/report_header.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

namespace tracegraph::nsight {
namespace {

// Column titles in lower case, without spaces or unit. A column's title varies between nsys versions and reports.
const std::map<std::string, Cell>& Spellings() {
  using enum Cell;
  static const std::map<std::string, Cell> kSpellings = {{"name", kName},
                                                         {"operation", kName},
                                                         {"range", kName},
                                                         {"kernelname", kName},
                                                         {"start", kStart},
                                                         {"origstart", kStart},
                                                         {"duration", kDuration},
                                                         {"origduration", kDuration},
                                                         {"totaltime", kTotal},
                                                         {"min", kMin},
                                                         {"minimum", kMin},
                                                         {"max", kMax},
                                                         {"maximum", kMax},
                                                         {"projectedstart", kProjectedStart},
                                                         {"projectedduration", kProjectedDuration},
                                                         {"instances", kCount},
                                                         {"numcalls", kCount},
                                                         {"calls", kCount},
                                                         {"count", kCount},
                                                         {"operations", kCount},
                                                         {"corrid", kCorrelation},
                                                         {"bytes", kBytes},
                                                         {"throughput", kThroughput},
                                                         {"srcmemkd", kSource},
                                                         {"dstmemkd", kDestination},
                                                         {"device", kDevice},
                                                         {"ctx", kContext},
                                                         {"strm", kStream},
                                                         {"pid", kPid},
                                                         {"tid", kTid},
                                                         {"threadname", kThreadName},
                                                         {"result", kResult},
                                                         {"rangeid", kRangeId},
                                                         {"numgpuops", kOps},
                                                         {"grdx", kGridX},
                                                         {"grdy", kGridY},
                                                         {"grdz", kGridZ},
                                                         {"blkx", kBlockX},
                                                         {"blky", kBlockY},
                                                         {"blkz", kBlockZ}};
  return kSpellings;
}

std::optional<int> ShiftOf(const std::string& unit) {
  static const std::map<std::string, int> kShifts = {
      {"", 0},   {"ns", 0},   {"nsec", 0}, {"us", 3},   {"usec", 3}, {"\xC2\xB5s", 3}, {"\xCE\xBCs", 3},
      {"ms", 6}, {"msec", 6}, {"s", 9},    {"sec", 9},  {"b", 0},    {"kb", 3},        {"mb", 6},
      {"gb", 9}, {"b/s", 0},  {"bps", 0},  {"kb/s", 3}, {"mb/s", 6}, {"mbps", 6},      {"gb/s", 9}};
  const auto found = kShifts.find(unit);
  return found != kShifts.end() ? std::optional(found->second) : std::nullopt;
}

Report Classify(const std::set<std::string>& keys, const Header& header) {
  using enum Report;
  const auto has = [&keys](const char* key) { return keys.contains(key); };
  if (!header[Cell::kName]) return kOther;
  if (header[Cell::kStart] && header[Cell::kDuration]) {
    if (has("projectedstart") && has("projectedduration")) return kProjection;
    if (has("strm")) return kGpuTrace;
    if (has("corrid") && has("tid")) return kApiTrace;
    return has("lvl") && has("tid") ? kRangeTrace : kOther;
  }
  // A category, pid or NVTX range column marks a summary that groups the same work differently. Those are not read.
  if (!header[Cell::kTotal] || !header[Cell::kCount] || has("category") || has("pid") || has("nvtxrange"))
    return kOther;
  if (has("range")) return kRangeSum;
  if (has("operation")) return kCopySum;
  return has("instances") ? kKernelSum : kApiSum;
}

}  // namespace

std::optional<Header> ParseHeader(const Cells& cells) {
  Header header{.count = cells.size()};
  std::set<std::string> keys;
  size_t with_units = 0;
  for (size_t i = 0; i < cells.size(); ++i) {
    std::string text = absl::AsciiStrToLower(std::string(cells[i]));
    std::erase_if(text, [](char c) { return c == ' ' || c == '_' || c == ')'; });
    if (!text.empty() && absl::ascii_isdigit(text[0])) return std::nullopt;
    const size_t open = text.find('(');
    const std::string unit = open != std::string::npos ? text.substr(open + 1) : "";
    const std::string& key = *keys.insert(text.substr(0, open)).first;
    const std::optional<int> shift = ShiftOf(unit);
    if (!unit.empty() && (shift || unit == "%")) ++with_units;
    const auto known = Spellings().find(key);
    if (known == Spellings().end() || (!shift && known->second == Cell::kThroughput)) continue;
    if (!shift) header.unknown_unit = cells[i];
    header.columns[static_cast<size_t>(known->second)] = {i, shift.value_or(0)};
  }
  header.report = Classify(keys, header);
  if (header.report == Report::kOther && with_units < 2) return std::nullopt;
  return header;
}

}  // namespace tracegraph::nsight
