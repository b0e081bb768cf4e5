#include "analyzer/render/viewer.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <spdlog/fmt/fmt.h>
#include <zlib.h>

#include <new>
#include <utility>

#include "analyzer/base/format.h"
#include "analyzer/render/embedded_viewer.h"
#include "analyzer/render/summary_text.h"
#include "analyzer/render/text.h"
#include "analyzer/results/json_text.h"

namespace tracegraph {
namespace {

// The content security policy blocks all fetches, whatever a name in the trace contains.
constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>tracegraph</title>
<noscript>This viewer needs JavaScript.</noscript>
)";

struct TrackRow {
  std::optional<int64_t> rank;
  std::string track;
  size_t count = 0;
};

void Declare(FieldList<TrackRow>& f) {
  f.Add("rank", &TrackRow::rank, "The rank; null for the critical path.");
  f.Add("track", &TrackRow::track, "Rows with the same name in a row are one track, outer events first.");
  f.Add("count", &TrackRow::count, "How many events the row has.");
}

// The timeline without its events, which are packed separately.
struct TimelineIndex {
  const Timeline* timeline;
  std::vector<TrackRow> rows;
  std::vector<std::string_view> names;
};

void Declare(FieldList<TimelineIndex>& f) {
  using T = TimelineIndex;
  f.Add("rows", &T::rows, "The rows, from the top.");
  f.Add("names", &T::names, "The texts that events refer to by number.");
  f.Add("looks", [](const T&) { return schema::kNamesOf<EventKind>; }, "The kinds of event, by number.");
  f.Add(
      "events", [](const T& index) { return index.timeline->events; },
      "How many events there were before any merging.");
  f.Add(
      "merged_below_ns", [](const T& index) { return index.timeline->merged_below; }, kNs,
      "Neighbours that are shorter than this, and closer, were merged.");
  f.Add(
      "too_deep", [](const T& index) { return index.timeline->too_deep; },
      "How many events were left out for their depth.");
}

struct ViewerData {
  const ViewData* view;
  std::string input;
  TimelineIndex timeline;
};

void Declare(FieldList<ViewerData>& f) {
  using D = ViewerData;
  f.Include([](const D& data) -> const ViewDetail& { return data.view->detail; });
  f.Add("headline", [](const D& data) { return Headline(data.view->report); }, "The first line of the summary.");
  f.Add("context", [](const D& data) { return Context(data.view->report); }, "The lines under it.");
  f.Add("input", &D::input, "The input and its flags, as they would be typed.");
  f.Add(
      "stamp", [](const D& data) { return If(data.view->report.provenance.simulated, kSimulatedStamp); },
      "The warning on simulated input.");
  f.Add("comparison", [](const D& data) { return data.view->comparison; }, "The comparison with `--baseline`.");
  f.Add("timeline", &D::timeline, "The rows of the timeline.");
}

std::string Packed(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                bytes.size(), 4) != Z_OK)
    throw std::bad_alloc();
  packed.resize(size);
  return absl::Base64Escape(packed);
}

// Appends a varint: seven bits a byte, lowest first, with the sign in the lowest bit. html/data.js reads it.
void Append(std::string& out, int64_t number) {
  uint64_t bits = (static_cast<uint64_t>(std::abs(number)) << 1U) | (number < 0 ? 1U : 0U);
  for (; bits >= 0x80; bits >>= 7U) out += static_cast<char>(bits | 0x80U);
  out += static_cast<char>(bits);
}

// Packs the events row by row and field by field, since similar numbers compress best together. Times count from
// `origin`.
std::string EventBytes(const Timeline& timeline, Nanos origin, std::vector<std::string_view>& names) {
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

std::string ViewerHtml(const ViewData& view, const std::string& input) {
  ViewerData data{&view, input, {&view.timeline}};
  Nanos origin = 16 * kLargestTime;
  for (const DrawnRow& row : view.timeline.rows) {
    data.timeline.rows.push_back({row.rank, row.track, row.events.size()});
    origin = std::min(origin, row.events.front().time.start);
  }
  const std::string events = EventBytes(view.timeline, origin, data.timeline.names);

  // Text from users is either in base64 or in JSON with "<" escaped, so it cannot close its script element.
  return std::string(kHead) + fmt::format("<style>{}</style>\n<body>\n", kViewerStyle) +
         Script(R"(type="application/json" id="packet")",
                absl::StrReplaceAll(CompactJson(ToValue(view.report)), {{"<", "\\u003c"}})) +
         Script(R"(type="text/plain" id="data")", Packed(CompactJson(ToValue(data)))) +
         Script(R"(type="text/plain" id="events")", Packed(events)) +
         (view.detail.dataflow.operators.empty() ? "" : Script(R"(id="layout")", kDagreScript)) +
         Script(R"(type="module")", kViewerScript);
}

ValueType ViewerDataType() { return TypeOf<ViewerData>(); }

}  // namespace tracegraph
