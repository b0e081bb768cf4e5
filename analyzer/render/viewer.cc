#include "analyzer/render/viewer.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <zlib.h>

#include <new>

#include "analyzer/base/format.h"
#include "analyzer/render/embedded_viewer.h"
#include "analyzer/render/summary_text.h"
#include "analyzer/render/text.h"
#include "analyzer/results/summary.h"
#include "analyzer/results/view/timeline.h"
#include "analyzer/results/view/view_data.h"

namespace tracegraph {
namespace {

// Nothing may be fetched, whatever a name holds.
constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>tracegraph</title>
<noscript>This viewer needs JavaScript.</noscript>
)";

std::string Compact(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string Packed(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                bytes.size(), 4) != Z_OK)
    throw std::bad_alloc();
  packed.resize(size);
  return absl::Base64Escape(packed);
}

// Seven bits a byte, lowest first, with the sign in the lowest bit. html/data.js reads it.
void Append(std::string& out, int64_t number) {
  uint64_t bits = (static_cast<uint64_t>(std::abs(number)) << 1U) | (number < 0 ? 1U : 0U);
  for (; bits >= 0x80; bits >>= 7U) out += static_cast<char>(bits | 0x80U);
  out += static_cast<char>(bits);
}

// Row by row and field by field, since like numbers compress best together. Times count from `origin`.
std::string EventBytes(const Timeline& timeline, Nanos origin, Json& names) {
  absl::flat_hash_map<NameId, int64_t> numbers;
  const auto number_of = [&](NameId name) {
    const auto [entry, added] = numbers.try_emplace(name, std::ssize(names));
    if (added) names.push_back(timeline.names[name]);
    return entry->second;
  };
  std::string out;
  for (const DrawnRow& row : timeline.rows) {
    const auto column = [&](auto field) {
      for (const DrawnEvent& event : row.events) Append(out, field(event));
    };
    Nanos before = origin;
    column([&before](const DrawnEvent& event) { return event.time.start - std::exchange(before, event.time.start); });
    column([](const DrawnEvent& event) { return event.time.length(); });
    column([&](const DrawnEvent& event) { return number_of(event.label); });
    column([&](const DrawnEvent& event) { return number_of(event.detail); });
    column([](const DrawnEvent& event) { return event.path ? static_cast<int64_t>(event.path.index()) : -1; });
    column([](const DrawnEvent& event) { return (2 * static_cast<int64_t>(event.look)) + (event.critical ? 1 : 0); });
    column([](const DrawnEvent& event) { return int64_t{event.launch_row} - 1; });
    column([](const DrawnEvent& event) { return event.launch_row > 0 ? event.time.start - event.launched_at : 0; });
  }
  return out;
}

std::string Script(std::string_view attributes, std::string_view text) {
  return fmt::format("<script {}>{}</script>\n", attributes, text);
}

}  // namespace

std::string ViewerHtml(const DiagnosedAnalysis& analysis, const std::string& input, const Speller& spell,
                       const Json& comparison, size_t most_events) {
  const Json packet = BuildPacket(analysis, spell);
  Json data = ViewData(analysis, spell, packet);
  const Timeline timeline = TimelineOf(analysis, most_events);
  Json rows = Json::array();
  Nanos origin = 16 * kLargestTime;
  for (const DrawnRow& row : timeline.rows) {
    rows.push_back({{"rank", OrNull(row.rank)}, {"track", row.track}, {"count", row.events.size()}});
    origin = std::min(origin, row.events.front().time.start);
  }
  Json names = Json::array();
  const std::string events = EventBytes(timeline, origin, names);
  data.update({{"headline", Headline(packet)},
               {"context", Context(packet)},
               {"input", input},
               {"stamp", If(IsSimulated(analysis.selection()), kSimulatedStamp)},
               {"comparison", comparison},
               {"timeline",
                {{"rows", rows},
                 {"names", names},
                 {"looks", schema::kNamesOf<EventKind>},
                 {"events", timeline.events},
                 {"merged_below_ns", timeline.merged_below},
                 {"too_deep", timeline.too_deep}}}});

  // Users' text is packed, or else JSON without a "<", so none can end its element.
  return std::string(kHead) + fmt::format("<style>{}</style>\n<body>\n", kViewerStyle) +
         Script(R"(type="application/json" id="packet")", absl::StrReplaceAll(Compact(packet), {{"<", "\\u003c"}})) +
         Script(R"(type="text/plain" id="data")", Packed(Compact(data))) +
         Script(R"(type="text/plain" id="events")", Packed(events)) +
         (data["dataflow"]["steps"].empty() ? "" : Script(R"(id="layout")", kDagreScript)) +
         Script(R"(type="module")", kViewerScript);
}

}  // namespace tracegraph
